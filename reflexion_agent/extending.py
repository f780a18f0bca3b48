"""The names for writing an actor or a strategy of your own."""

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Afresh, GoOn
from reflexion_agent.core.seams import Actor, Brief
from reflexion_agent.strategies.built_in import Auto, Continue, Feedback, Reflect, Retry, Revise

__all__ = [
    "Actor",
    "Afresh",
    "Attempt",
    "Auto",
    "Brief",
    "Continue",
    "Feedback",
    "GoOn",
    "Note",
    "Reflect",
    "Retry",
    "Revise",
]
