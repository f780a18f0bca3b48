import json
from pathlib import Path

import pytest

from reflexion_agent import ModelError
from reflexion_agent.cli import judge_check
from reflexion_agent.evaluators.judge.accuracy import read_labelled
from reflexion_agent.support.intervals import wilson
from reflexion_agent.testing import ScriptedModel

DATA = Path(__file__).parents[2] / "benchmarks" / "data"
ROWS = [("kind", "pass"), ("curt", "TRUE"), ("odd", "1"), ("sly [/b]", "no"), ("rude", "0"), ("cruel", "fail")]


def judge(prompt):
    if "\nodd\n" in prompt:
        return "Hmm."
    return "Yes" if "\nkind\n" in prompt or "\nsly" in prompt else "No, it is rude."


@pytest.fixture
def check(reflexion, monkeypatch, tmp_path):
    def run(*replies, rows=ROWS, options=()):
        file = tmp_path / "answers.csv"
        file.write_text("criterion,answer,label\n" + "".join(f"It is polite.,{a},{label}\n" for a, label in rows))
        monkeypatch.setattr(judge_check, "choose_model", lambda *args, **kwargs: ScriptedModel(*replies))
        return reflexion("judge-check", file, *options)

    return run


def test_unjudged_answers_are_counted_apart_from_mistakes(check):
    status, out, _ = check(judge, options=["--json"])
    report = json.loads(out)
    assert (status, report["complete"]) == (0, True)
    assert report["false_accept"] == {"count": 1, "of": 3, "rate": 1 / 3, "interval": list(wilson(1, 3))}
    assert [report[name]["count"] for name in ("false_reject", "unjudged_good", "unjudged_bad")] == [1, 1, 0]


def test_the_table_gives_intervals_and_the_mistakes_as_written(check):
    _, out, _ = check(judge)
    for shown in ("False accepts", "1 of 3", "33%", "6% to 79%", "sly [/b]", "it is rude."):
        assert shown in out


def test_with_no_bad_answers_there_is_no_false_accept_rate(check):
    assert json.loads(check("Yes", rows=ROWS[:1], options=["--json"])[1])["false_accept"]["rate"] is None


def test_the_decoy_test_turns_false_accepts_into_unjudged(check):
    report = json.loads(check("Yes", options=["--json", "--decoy-test"])[1])
    assert (report["false_accept"]["count"], report["unjudged_bad"]["count"]) == (0, 3)


def test_a_model_failure_keeps_the_verdicts_so_far(check):
    status, out, err = check("Yes", ModelError("The quota is spent."), options=["--json"])
    report = json.loads(out)
    assert (status, report["complete"], len(report["answers"])) == (3, False, 1)
    assert "The quota is spent." in err


def test_a_bad_label_is_refused_before_any_call(check):
    status, out, err = check(AssertionError("called"), rows=[("kind", "yes"), ("curt", "maybe")])
    assert (status, out) == (2, "")
    assert "line 3: the label is 'maybe'" in err


def test_an_ignored_column_is_named_on_stderr_and_leaves_the_json_clean(reflexion, monkeypatch, tmp_path):
    file = tmp_path / "answers.csv"
    file.write_text("criterion,answer,label,[b]source\nIt is polite.,Please.,yes,mail\n")
    monkeypatch.setattr(judge_check, "choose_model", lambda *args, **kwargs: ScriptedModel("Yes"))
    _, out, err = reflexion("judge-check", file, "--json")
    assert "[b]source" in err
    assert json.loads(out)["complete"]


def test_data_as_an_answer_reaches_the_judge_as_it_was_written(tmp_path):
    file = tmp_path / "answers.jsonl"
    file.write_text('{"criterion": ["It is polite.", "It is right."], "answer": {"total": 1.5}, "label": 0}')
    (case,) = read_labelled(file)
    assert (case.answer, len(case.criteria), case.label) == ('{"total": 1.5}', 2, False)


def test_the_held_out_answers_share_nothing_with_the_calibration():
    calibration, held_out = (read_labelled(DATA / f"judge-{part}.jsonl") for part in ("calibration", "held-out"))
    for field in ("task", "criteria", "answer"):
        assert not {getattr(each, field) for each in calibration} & {getattr(each, field) for each in held_out}
