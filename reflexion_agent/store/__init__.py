"""Runs and lessons in SQLite."""

from reflexion_agent.store.lesson_tables import Lesson
from reflexion_agent.store.lessons import LessonStore
from reflexion_agent.store.run_tables import Overview, RunSummary
from reflexion_agent.store.runs import RunStore
from reflexion_agent.store.values import StandIn
from reflexion_agent.support.database import StoreError

__all__ = ["Lesson", "LessonStore", "Overview", "RunStore", "RunSummary", "StandIn", "StoreError"]
