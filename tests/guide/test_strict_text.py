import json

from reflexion_agent.testing import answer

PAGE = "strict-text.md"
BAD = answer("Closed on 14 March! Return books at Mill Road from 9 am.")
GOOD = answer(
    "The library is closed on 14 March for repairs. You can return books at the Mill Road branch. "
    "We are sorry for the trouble."
)


def ruling(passed, reason):
    return json.dumps({"verdicts": [{"criterion": 1, "reason": reason, "passed": passed}]})


def test_the_page(reader):
    reflection = "Next time: say sorry, end with a full stop, and give no opening time."
    prompts = reader.follow(
        PAGE, BAD, ruling(False, "The notice has no apology."), reflection, GOOD, ruling(True, "It says sorry.")
    )
    assert reflection in prompts[3]


def test_a_draft_that_failed_is_not_printed(reader):
    reader.copy(PAGE)
    done = reader.run("python notice.py", lambda prompt: BAD if "New task:" in prompt else ruling(False, "No apology."))
    assert done.returncode == 1
    assert "No notice passed." in done.stderr
    assert "Return books" not in done.stdout
