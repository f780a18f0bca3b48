import pytest

from reflexion_agent.core.text import MAX_ANSWER_CHARS


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def test_it_shows_how_each_item_is_read(reflexion):
    status, out, _ = reflexion("criteria", "1. Keep it under fifty words. 2. Be [/kind]\x1b[2J.")
    code_row, judge_row = (line for line in out.splitlines() if "fifty" in line or "kind" in line)
    assert status == 0
    assert "code" in code_row and "The answer must have at most 49 words." in code_row
    assert "judge" in judge_row and r"Be [/kind]\x1b[2J." in judge_row


@pytest.mark.parametrize(
    ("criteria", "answer", "status", "shown"),
    [
        (["No commas"], "Fine.", 0, "1 passed, 0 failed, 0 unjudged."),
        (["No commas"], "Well, no.", 1, "Remove 1 comma."),
        (["No commas", "Be kind"], "Fine.", 1, "1 passed, 0 failed, 1 unjudged."),
        (["At least 1 word"], "", 1, "0 passed, 1 failed"),
    ],
)
def test_an_answer_passes_only_if_code_passed_every_item(reflexion, criteria, answer, status, shown):
    result = reflexion("criteria", *criteria, "--answer", answer)
    assert result[0] == status
    assert shown in result[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_as_people_save_them(reflexion, tmp_path, encoding):
    criteria, answer = tmp_path / "criteria.txt", tmp_path / "answer.md"
    criteria.write_bytes("1. It starts with “Café”.\r\n2. It has exactly 2 lines.\r\n".encode(encoding))
    answer.write_bytes("Café au lait\r\nis hot\r\n".encode(encoding))
    status, out, _ = reflexion("criteria", "--criteria-file", criteria, "--answer-file", answer)
    assert status == 0
    assert "2 passed" in out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Give the criteria"),
        ([" "], "empty"),
        (["No commas", "--answer", "a", "--answer-file", "b"], "not both"),
        (["No commas", "--answer-file", "missing.md"], "missing.md"),
        (["No commas", "--answer", "x" * (MAX_ANSWER_CHARS + 1)], "the limit is 200,000"),
    ],
    ids=["none", "blank", "both", "missing", "huge"],
)
def test_bad_input_exits_with_2(reflexion, args, message):
    status, _, error = reflexion("criteria", *args)
    assert status == 2
    assert message in error
