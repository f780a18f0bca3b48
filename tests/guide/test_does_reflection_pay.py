import csv
import re
from collections import Counter

from reflexion_agent.testing import answer

REFLECTION = "Next time: give only the date, as YYYY-MM-DD."


def test_the_page(reader):
    asked = Counter()

    def reply(prompt):
        if "New task:" not in prompt:
            return REFLECTION
        number = int(re.search(r"Invoice (\d)", prompt)[1])
        asked[number] += 1
        rows = list(csv.DictReader((reader.folder / "dates.csv").read_text(encoding="utf-8").splitlines()))
        is_lucky = number == 6 and asked[number] > 1
        if number < 5 or is_lucky or REFLECTION in prompt or "isoformat()" in prompt:
            return answer(rows[number - 1]["expected"])
        return answer("2026-02-28" if number == 5 else "In a while.")

    assert len(reader.follow("does-reflection-pay.md", reply)) == 27
    believed = (reader.folder / "results/dates/agents/1/results.md").read_text(encoding="utf-8")
    assert re.search(r"Can a success be believed.*\| reflect \| 100.0% [^|]+\| 12.5% ", believed, re.DOTALL)
