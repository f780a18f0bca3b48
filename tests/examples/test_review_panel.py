import pytest

from examples import review_panel
from reflexion_agent.testing import ScriptedModel, answer

TERSE = "def is_palindrome(t):\n    return t.lower() == t.lower()[::-1]"
WRONG = 'def is_palindrome(text):\n    """Whether it reads the same backwards."""\n    return text == text[::-1]'
RIGHT = WRONG.replace("text == text", "text.lower() == text.lower()")
OBJECTS, APPROVES = '{"score": 0.5, "issues": ["It is cryptic."]}', '{"score": 1}'


@pytest.mark.parametrize(
    ("first_try", "review", "told"),
    [(TERSE, OBJECTS, ["It is cryptic", "Add a docstring."]), (WRONG, APPROVES, ["is_palindrome('Level')"])],
    ids=["only the tester approves", "only the tester objects"],
)
def test_it_needs_the_tester_and_one_other(first_try, review, told):
    model = ScriptedModel(answer(first_try), review, "I must take more care.", answer(RIGHT), OBJECTS)
    result = review_panel.main(model)
    assert (result.success, result.trials, result.output) == (True, 2, RIGHT)
    assert all(text in model.prompts[3] for text in told)
