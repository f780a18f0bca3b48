"""Experiments: does reflection pay on these tasks?"""

from reflexion_agent.experiments.coordination.results import ExperimentResult
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.runner import run_experiment
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.experiments.tasks import Task

__all__ = ["ExperimentResult", "Outcome", "Task", "load_tasks", "run_experiment"]
