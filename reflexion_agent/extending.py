"""The names for writing an actor or a strategy of your own."""

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Afresh, Edit, GoOn
from reflexion_agent.core.seams import Actor, Brief

__all__ = ["Actor", "Afresh", "Attempt", "Brief", "Edit", "GoOn", "Note"]
