"""A rerun pays for the rows that are new, changed or unfinished, and for no others."""

import json
from pathlib import Path

import pytest

MAILS = 'return code(f"mail({name!r})\\nfinal_answer({name!r})")'


def test_a_rerun_is_free_writes_the_same_file_and_says_that_it_replays(shop):
    shop.table("name", "mug", "pot")
    assert "replayed" not in shop.run()
    first = Path("out.csv").read_bytes()
    Path("out.csv").unlink()

    assert "2 of 2 rows were replayed" in shop.run()
    assert (shop.calls, Path("out.csv").read_bytes()) == ([], first)


@pytest.mark.parametrize(
    ("rows", "paid"),
    [
        (["0,jar", "1,mug", "2,pot", "3,mug"], ["jar"]),
        (["3,mug", "2,pot", "1,mug"], []),
        (["1,mug", "2,pot", "2,pot", "3,mug"], ["pot"]),
        (["0,mug", "1,mug", "2,pot", "3,mug"], ["mug"]),
        (["1,mug", "2,pan", "3,mug"], ["pan"]),
        (["3,mug"], []),
    ],
    ids=["inserted", "reordered", "duplicated", "same task inserted", "changed", "removed"],
)
def test_each_row_keeps_its_answer_wherever_it_stands(shop, rows, paid):
    shop.table("id,name", "1,mug", "2,pot", "3,mug")
    shop.run()
    before = {(row["id"], row["name"]): row["output"] for row in shop.rows()}
    assert len(set(before.values())) == 3
    shop.table("id,name", *rows)
    shop.run()

    after = {(row["id"], row["name"]): row["output"] for row in reversed(shop.rows())}
    assert shop.calls == paid
    assert [f"{row['id']},{row['name']}" for row in shop.rows()] == rows
    assert all(after[key] == before[key] for key in before.keys() & after.keys())
    assert len(set(shop.column("run_id"))) == len(rows)


def test_what_shapes_no_answer_may_change_for_free(shop):
    shop.table("name", "mug")
    shop.run()
    shop.table('{"price": 3.50, "Name": "mug"}', name="other.jsonl")
    shop.run("--concurrency", 1, "--budget-calls", 9, "--time-limit", 900, file="other.jsonl", out="other.tsv")

    assert shop.calls == []
    assert shop.rows("other.tsv")[0]["output"] == shop.column("output")[0]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], {"task": "Praise <<{name}>>."}),
        (["--criteria", "At most 9 words"], {}),
        (["--max-steps", 2], {}),
        (["--strategy", "retry"], {}),
        (["--run-id", "again"], {}),
    ],
)
def test_a_changed_option_is_never_answered_from_old_results(shop, options, named):
    shop.table("name", "mug")
    shop.run()

    assert "replayed" not in shop.run(*options, **named)
    assert shop.calls == ["mug"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("max_trials=1", 'max_trials=1, instructions="Be brief."'),
        ('return "sent"', 'return "posted"'),
        ("Sends a mail.", "Posts a mail."),
        ("ScriptedModel(reply)", 'ScriptedModel(reply, model_id="larger")'),
    ],
    ids=["prompt", "tool's code", "tool's description", "model"],
)
def test_a_changed_agent_is_run_anew_and_undoing_the_change_is_free(shop, old, new):
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.table("name", "mug")
    shop.run()
    first = shop.column("output")
    shop.edit(old, new)

    assert "The agent has changed" in shop.run()
    assert shop.calls == ["mug"]

    shop.edit(new, old)
    shop.run()
    assert (shop.calls, shop.column("output")) == ([], first)


def test_a_row_is_run_anew_once_a_file_that_it_read_has_changed(shop):
    shop.before_replying('name += Path(f"{name}.txt").read_text()')
    shop.table("name", "mug", "pot")
    Path("mug.txt").write_text(" is red")
    Path("pot.txt").write_text(" is red")
    shop.run()
    Path("pot.txt").write_text(" is blue")

    assert "pot.txt" in shop.run()
    assert (shop.calls, shop.column("output")[1][:11]) == (["pot"], "pot is blue")
    shop.run()
    assert shop.calls == []


def test_a_budget_leaves_rows_for_the_next_command(shop):
    shop.table("name", *"abcde")

    assert "3 of 5 rows are unfinished. The budget of 2 calls" in shop.run("--budget-calls", 2, status=1)
    first = shop.calls
    assert sorted(shop.column("success")) == ["false"] * 3 + ["true"] * 2
    assert all("budget of 2 calls" in row["error"] for row in shop.rows() if row["success"] == "false")
    shop.run()
    assert sorted(first + shop.calls) == [*"abcde"]


@pytest.mark.parametrize("trouble", ["Refusal(400)", "Refusal(413)", "SystemExit(0)"])
def test_one_rows_failure_does_not_stop_the_rest_and_a_rerun_takes_it_up(shop, trouble):
    shop.before_replying(f'if name == "b" and Path("broken").exists(): return {trouble}')
    shop.table("name", *"abc")
    Path("broken").touch()

    assert "1 of 3 rows are unfinished" in shop.run("--concurrency", 1)
    assert shop.column("success") == ["true", "false", "true"]
    assert [bool(error) for error in shop.column("error")] == [False, True, False]
    Path("broken").unlink()
    shop.run()
    assert (shop.calls, shop.column("success")) == (["b"], ["true"] * 3)


def test_an_answer_that_the_store_cannot_keep_exactly_is_not_judged_after_a_break(shop):
    shop.before_replying('return code("import collections\\nfinal_answer(collections.deque([1]))")')
    shop.edit("max_trials=1", "max_trials=1, evaluators=[is_real]")
    is_real = [
        "def is_real(answer):",
        '    if Path("broken").exists(): raise SystemExit',
        '    note("judged", type(answer).__name__)',
        "    return True",
    ]
    shop.edit("def make():", "\n".join([*is_real, "def make():"]))
    shop.table("name", "mug")
    Path("broken").touch()
    shop.run()
    first = int(shop.column("tokens")[0])
    Path("broken").unlink()
    shop.run()

    assert (shop.log("judged"), shop.column("output"), shop.column("trials")) == (["deque"], ["deque([1])"], ["1"])
    assert int(shop.column("tokens")[0]) == 2 * first > 0


def test_a_bad_key_stops_the_batch_and_leaves_the_last_answers(shop):
    shop.table("name", *map(str, range(30)))
    shop.run()
    before = Path("out.csv").read_bytes()
    shop.before_replying("return Refusal(401)")

    assert "key is missing or was refused" in shop.run("--concurrency", 2, status=3)
    assert len(shop.calls) <= 2
    assert Path("out.csv").read_bytes() == before


def test_nothing_but_outages_is_a_failure_of_the_model(shop):
    shop.before_replying("return Refusal(400)")
    shop.table("name", "mug", "pot")
    assert "HTTP 400" in shop.run(status=3)


def test_rows_that_always_fail_do_not_keep_a_rerun_from_the_others(shop):
    shop.before_replying('if name.startswith("bad"): return Refusal(400)')
    shop.table("name", *(f"bad {number}" for number in range(10)), "good")
    shop.run("--concurrency", 1, status=3)
    assert "good" not in shop.calls
    shop.run("--concurrency", 1, status=3)

    assert shop.column("success")[-1] == "true"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--criteria", "At most 9 words"], {}),
        (["--max-steps", 3], {"out": "new.csv"}),
        ([], {"task": "To <<{name}>>"}),
        ([], {"task": "To <<{name}>>", "out": "new.csv"}),
    ],
)
def test_no_change_repeats_an_effect_unless_that_is_asked_for(shop, options, named):
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.before_replying(MAILS)
    shop.table("name", "ann", "bob")
    shop.run()
    shop.table("name", "cy", "ann", "bob")
    shop.run()
    assert shop.log("mails") == ["ann", "bob", "cy"]

    assert "3 of the rows, first the one on line 2, called mail" in shop.run(*options, **named, status=2)
    assert shop.calls == []
    shop.run(*options, "--repeat-effects", **named)
    assert len(shop.log("mails")) == 6


def test_editing_a_row_does_not_repeat_its_effect(shop):
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.before_replying(MAILS)
    shop.table("Id,name", "1,ann", "2,bob")
    shop.run()
    shop.table("Id,name", "1,cy", "2,ann", "3,bob")
    shop.run()
    shop.table("Id,name", "1,cy", "2,Ann", "3,bob")

    assert "the one on line 3, called mail" in shop.run(status=2)
    assert shop.log("mails") == ["ann", "bob", "cy"]


@pytest.fixture
def mailer(shop):
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.before_replying(MAILS)
    return shop


@pytest.mark.parametrize("copy", ["in.csv", "in (1).csv"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["land,name", "DE,ann", "DE,bob"], ["land,name", "DE,ann", "DE,Bob"]),
        (["name", "ann", "bob"], ["name", "ann", "Bob"]),
        (["id,name", "1,ann", "2,bob"], ["id,name", "1,ann", "2,Bob"]),
    ],
    ids=["no key", "the key itself", "an id"],
)
def test_an_edited_row_is_not_taken_for_a_new_one(mailer, before, after, copy):
    mailer.table(*before)
    mailer.run()
    mailer.table(*after, name=copy)
    files = {"file": copy, "out": copy.replace("in", "out")}

    assert "line 3" in mailer.run(**files, status=2)
    assert mailer.log("mails") == ["ann", "bob"]
    mailer.run("--repeat-effects", **files)
    mailer.table(*after, after[-1].replace("2", "3").replace("Bob", "cy"), name=copy)
    mailer.run(**files)
    assert mailer.log("mails") == ["Bob", "ann", "bob", "cy"]


def test_adding_ids_does_not_hide_an_edit(mailer):
    mailer.table("name", "ann", "bob")
    mailer.run()
    mailer.table("id,name", "1,ann", "2,Bob")

    assert "line 3 is new" in mailer.run(status=2)


def test_rows_with_new_ids_may_take_the_place_of_others_and_so_may_another_table(mailer):
    mailer.table("id,name", "1,ann", "2,bob")
    mailer.run()
    mailer.table("id,name", "2,bob", "3,cy")
    mailer.run()
    mailer.table("id,name", "2,di", name="other.csv")
    mailer.run(file="other.csv", out="more.csv")

    assert mailer.log("mails") == ["ann", "bob", "cy", "di"]


def test_rows_that_are_done_may_be_removed_before_the_rest_are_run(mailer):
    mailer.table("name", "ann", "bob")
    mailer.run("--budget-calls", 1, "--concurrency", 1, status=1)
    mailer.table("name", "bob")
    mailer.run()

    assert mailer.log("mails") == ["ann", "bob"]


def test_an_agent_without_effects_may_work_on_rows_that_had_some(mailer):
    mailer.table("name", "ann")
    mailer.run()
    mailer.edit(MAILS, "")
    mailer.edit("[mail]", "[]")
    mailer.run(task="Greet <<{name}>>.", out="greetings.csv")

    assert (mailer.calls, mailer.log("mails")) == (["ann"], ["ann"])


@pytest.fixture
def learner(shop):
    """Its answer for the row 3 passes at the third attempt, and likewise for others."""
    shop.before_replying(
        'note("attempts", name)',
        'is_late = Path("attempts").read_text().split().count(name) >= int(name)',
        'return answer("Good." if is_late else f"Too long {uuid.uuid4().hex}.")',
    )
    shop.table("name", "1", "2", "3")
    return lambda trials, *options, **named: shop.run(
        "--criteria", "At most 1 word", "--max-trials", trials, *options, **named
    )


def test_a_higher_limit_pays_only_for_the_further_trials_of_rows_that_ran_out(shop, learner):
    learner(1)
    assert "1 of 3 rows were replayed" in learner(2)
    assert (shop.calls, shop.column("trials")) == (["2", "3"], ["1", "2", "2"])
    learner(2)
    assert shop.calls == []
    learner(5, "--fail-under", 1)
    assert (shop.calls, shop.column("trials")) == (["3"], ["1", "2", "3"])


@pytest.mark.parametrize("limits", [[3], [1, 3]])
def test_a_lower_limit_counts_no_pass_that_took_more_trials(shop, learner, limits):
    for limit in limits:
        learner(limit)
    Path("attempts").unlink()

    learner(2, "--fail-under", 1, status=1)
    assert (shop.calls, shop.column("success")) == (["3", "3"], ["true", "true", "false"])
    learner(3, "--fail-under", 1)
    assert shop.calls == []


def test_a_run_that_was_cut_short_goes_on_under_the_new_limit(shop, learner):
    shop.table("name", "9")
    learner(1)
    learner(4, "--budget-calls", 1, status=1)
    learner(2)

    assert (shop.column("trials"), shop.log("attempts")) == (["2"], ["9", "9"])


def test_a_higher_limit_repeats_no_effect(mailer):
    mailer.table("name", "ann", "bob by")
    mailer.run("--criteria", "At most 1 word")
    mailer.run("--criteria", "At most 1 word", "--max-trials", 2)

    assert (mailer.column("trials"), mailer.log("mails")) == (["1", "2"], ["ann", "bob by"])


def test_a_tool_that_is_now_declared_read_only_may_be_called_again(shop):
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.before_replying(MAILS)
    shop.table("name", "ann")
    shop.run()
    shop.edit("[mail]", "[read_only(mail)]")
    shop.run()

    assert shop.log("mails") == ["ann", "ann"]


def test_the_runs_are_in_the_store_for_the_other_commands(shop):
    shop.edit("max_trials=1", "max_trials=1, evaluators=[lambda text: True]")
    shop.table("name,sku", "mug,A-1", "pot,B-2")
    shop.run("--criteria", 'It mentions "{sku}".')
    run_id = shop.column("run_id")[0]

    assert {run["run_id"] for run in json.loads(shop.reflexion("runs", "--json")[1])} == set(shop.column("run_id"))
    assert shop.reflexion("report", "--out", "page.html")[0] == 0
    assert "{sku}" in Path("page.html").read_text(encoding="utf-8")
    assert shop.reflexion("runs", "reopen", run_id, "--more-trials", 1, "--agent", "shop:make")[0] == 1
    shop.run("--criteria", 'It mentions "{sku}".')
    assert (shop.calls, shop.column("trials")) == ([], ["2", "1"])


def test_the_options_of_run_reach_each_row(shop):
    shop.before_replying("return answer(name)")
    shop.table("name", "mug", "pot")
    printed = shop.run("--agree", 2, "--max-trials", 3, "--lessons", "--verbose")

    assert (shop.column("success"), shop.column("trials")) == (["true"] * 2, ["2"] * 2)
    assert "final_answer('pot')" in printed
    assert "needs max_trials of at least 2" in shop.run("--agree", 2, status=2)


def test_without_a_store_nothing_is_kept(shop, tmp_path):
    shop.table("name", "mug")
    shop.run("--no-store")
    shop.run("--no-store")

    assert shop.calls == ["mug"]
    assert not (tmp_path / "user-data").exists()
