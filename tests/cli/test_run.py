import json

import pytest

from reflexion_agent.testing import ScriptedModel, answer, code


class Unauthorised(Exception):
    status_code = 401


@pytest.fixture
def script(monkeypatch):
    def use(*replies):
        model = ScriptedModel(*replies)
        monkeypatch.setattr("reflexion_agent.cli.run.choose_model", lambda *args, **kwargs: model)
        return model

    return use


def test_a_run_shows_its_tables_reflection_and_answer(reflexion, script):
    script(answer("one two three"), "Use fewer [/words].", answer("one two"))
    status, out, _ = reflexion("run", "Count.", "--criteria", "At most 2 words.")
    assert status == 0
    for shown in ("Trial 1", "fail", "Use fewer [/words].", "Trial 2", "one two", "Passed in trial 2."):
        assert shown in out


@pytest.mark.parametrize("verbose", [[], ["--verbose"]])
def test_json_is_all_that_is_on_standard_output(reflexion, script, tmp_path, verbose):
    script(code("final_answer({1, 2})"))
    file = tmp_path / "criteria.txt"
    file.write_bytes("1. At least 9 words.\r\n2. It doesn’t use commas.\r\n".encode("utf-16"))
    status, out, _ = reflexion("run", "Count.", "--criteria-file", file, "--max-trials", 1, "--json", *verbose)
    result = json.loads(out)
    assert (status, result["output"], result["stop_reason"]) == (1, "{1, 2}", "max_trials")
    assert [each["criterion"] for each in result["history"][0]["verdicts"]] == [
        "At least 9 words.",
        "It doesn’t use commas.",
    ]


@pytest.mark.parametrize(("failure", "status"), [(Unauthorised("bad key"), 3), (KeyboardInterrupt(), 1)])
def test_the_work_so_far_is_shown_when_a_run_is_cut_short(reflexion, script, failure, status):
    script(answer("one two three"), "Use fewer.", failure)
    ended, out, _ = reflexion("run", "Count.", "--criteria", "At most 2 words.", "--json")
    assert (ended, json.loads(out)["output"]) == (status, "one two three")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([""], "task is empty"),
        (["Go.", "--criteria", " "], "criteria is empty"),
        (["Go.", "--criteria-file", "absent.txt"], "absent.txt"),
        (["Go.", "--strategy", "hope"], "strategy must be"),
        (["Go.", "--max-trials", "0"], "--max-trials"),
    ],
)
def test_bad_input_exits_with_2_before_any_call(reflexion, script, args, cause):
    model = script("unused")
    status, _, err = reflexion("run", *args)
    assert (status, model.calls) == (2, [])
    assert cause in err
