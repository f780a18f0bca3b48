from decimal import Decimal

import pytest

from examples import invoice
from reflexion_agent.testing import ScriptedModel, answer

LINES = [{"quantity": 3, "price": 4.10, "amount": 12.30}, {"quantity": 2, "price": 7.35, "amount": 14.70}]
RIGHT = {"issued": "2026-03-02", "due": "2026-04-01", "lines": LINES, "tax": 5.40, "total": 32.40}


@pytest.mark.parametrize(
    ("mistake", "finding"),
    [
        ({"lines": [{**LINES[0], "price": 4.11}, LINES[1]]}, "lines[0].amount: expected 12.33, found 12.3"),
        ({"lines": LINES[:1]}, "tax: expected 2.46"),
        ({"total": 32.41}, "total: expected 32.4, found 32.41"),
        ({"issued": "2026-04-01", "due": "2026-03-02"}, "due: expected 2026-04-01 or later"),
        ({"due": "2026-03-02"}, "due: expected a value from the invoice"),
        ({"lines": [{"quantity": 1, "price": 27, "amount": 27}]}, "lines[0]: expected a value from the invoice"),
        ({"lines": [], "tax": 0, "total": 0}, "total: expected a value from the invoice"),
    ],
)
def test_a_mistake_is_found_and_repaired(mistake, finding):
    model = ScriptedModel(answer(RIGHT | mistake), "I must copy with care.", answer(RIGHT))
    result = invoice.main(model)
    assert (result.success, result.trials) == (True, 2)
    assert finding in model.prompts[-1]
    assert result.parsed.total == Decimal("32.40")
