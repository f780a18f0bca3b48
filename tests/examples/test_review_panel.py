from examples import review_panel
from reflexion_agent.testing import ScriptedModel, answer

TERSE = "def is_palindrome(t):\n    return t.lower() == t.lower()[::-1]"
CLEAR = "def is_palindrome(text):\n    letters = text.casefold()\n    return letters == letters[::-1]"


def review(prompt):
    objects = "docstring" in prompt or ("easy to read" in prompt and TERSE in prompt)
    return '{"score": 0.5, "issues": ["It is cryptic."]}' if objects else '{"score": 1}'


def test_two_of_the_three_reviewers_must_approve():
    model = ScriptedModel(answer(TERSE), *[review] * 3, "I must name things.", answer(CLEAR), review)
    result = review_panel.main(model)
    assert (result.success, result.trials, result.output) == (True, 2, CLEAR)
    assert "Readability, The answer" in model.prompts[5]
    assert result.metrics["usage"]["judge"]["calls"] == 6
