"""Pages, tables and charts of runs and experiments. Internal: none of these names is public."""

from reflexion_agent.report.experiment import write_experiment

__all__ = ["write_experiment"]
