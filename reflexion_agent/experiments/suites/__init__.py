"""Sets of tasks: our own, which are generated, and published ones, which are read from the user's copy."""

from collections.abc import Callable

from reflexion_agent.experiments.suites import (
    cooking,
    gsm8k,
    hotpotqa,
    humaneval,
    ifeval,
    invoices,
    spider,
    tools,
    writing,
)
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Records

BUILT_IN: dict[str, Callable[[], tuple[Task, ...]]] = {
    "writing": writing.generate,
    "invoices": invoices.generate,
    "tools": tools.generate,
    "cooking": cooking.generate,
}

_READERS_BY_FIELDS = {
    ("instruction_id_list",): ifeval.read,
    ("prompt", "entry_point"): humaneval.read,
    ("prompt", "stop_tokens"): humaneval.read,
    ("question", "supporting_facts"): hotpotqa.read,
    ("question", "context", "_id"): hotpotqa.read,
    ("question", "db_id"): spider.read,
}


def reader_for(records: Records) -> Callable[[Records], TaskSet] | None:
    """The reader of the published set whose fields the records have."""
    names = {name for record in records for name in record}
    by_fields = next((read for fields, read in _READERS_BY_FIELDS.items() if names.issuperset(fields)), None)
    return by_fields or (gsm8k.read if gsm8k.is_in(records) else None)
