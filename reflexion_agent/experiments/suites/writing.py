"""Short texts under strict criteria. Code decides every one, so the loop's verdict is the truth."""

from dataclasses import dataclass
from random import Random

from reflexion_agent.experiments.suites.data import load
from reflexion_agent.experiments.tasks import Task

SIZE = 96


@dataclass(frozen=True)
class WritingTask(Task):
    @property
    def max_steps(self) -> int:
        return 3


def generate() -> tuple[Task, ...]:
    random = Random("writing")
    words = load("writing")
    briefs = [(form, topic) for form in words["forms"] for topic in words["topics"]]
    return tuple(_task(number, *brief, random) for number, brief in enumerate(random.sample(briefs, SIZE)))


def _task(number: int, form: str, topic: str, random: Random) -> WritingTask:
    """A length, a word of the topic's, and up to three more rules, no two of one kind."""
    words = load("writing")
    keyword, second = random.sample(words["topics"][topic], 2)
    least = random.choice((10, 15, 20))
    values = {
        "least": least,
        "most": least + random.choice((20, 25, 30)),
        "count": random.randint(2, 4),
        "keyword": keyword,
        "second": second,
        "banned": random.choice(words["banned"]),
        "opening": random.choice(words["openings"]),
        "closing": random.choice(words["closings"]),
    }
    kinds = random.choice([kinds for kinds in words["mixes"] if len(kinds) == number % 4])
    rules = [random.choice(words["rules"][kind]) for kind in ("length", "keyword", *kinds)]
    criteria = tuple(rule.format(**values) for rule in rules)
    return WritingTask(f"writing-{number + 1:02}", form.format(topic=topic), criteria)
