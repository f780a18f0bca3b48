"""One customer's data never reaches the next customer's prompt."""

import shutil
from pathlib import Path

import pytest
from smolagents import tool

from reflexion_agent import Finding, Verdict
from reflexion_agent.evaluators import Check
from reflexion_agent.store import LessonStore, RunStore
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import reused
from tests.helpers import is_right, make_agent, never
from tests.store.helpers import bytes_in, teach

TASK = "Write a delivery notice for the customer {}. Be polite, give the date, and say where the parcel goes."
ANN, BO = TASK.format("Ann Lee, 14 Elm Street, account AC-4471, who has asthma"), TASK.format("Bo, 3 Oak Road")
PRIVATE = ("ann ", "ann'", " lee", "elm", "4471", "asthma", "insulin", "leeds", "wheelchair")
ADVICE = "Always confirm the delivery address."


@tool
def records() -> dict:
    """The customer's record."""
    return {"notes": "needs\ninsulin", "town": "Leeds"}


def serve_ann(reflection="", verdict=None, **options):
    verdicts = iter([verdict or Verdict(False, "It is too long."), Verdict(True)])
    replies = code("records()\nfinal_answer('Hello')"), answer("Dear Ann Lee of 14 Elm Street")
    options = {"evaluators": [lambda _: next(verdicts)], "reflection_model": ScriptedModel(reflection)} | options
    assert (
        make_agent(*replies, tools=[reused(records)], **options).run(ANN, run_id=options.get("store") and "ann").success
    )


def told_to_bo(lessons):
    """What his prompt holds beyond that of a run without lessons."""
    prompts = []
    for options in ({}, {"lessons": lessons}):
        (agent := make_agent(answer("Hello"), **options)).run(BO)
        prompts.append(agent.model.prompts[0].splitlines())
    return "\n".join(line for line in prompts[1] if line not in prompts[0])


def leaks(text):
    return [part for part in PRIVATE if part in text.lower()]


@pytest.mark.parametrize(
    "sentence",
    [
        "Send it to 14 Elm Street.",
        "send it to elm street.",
        "Ann wants it short.",
        "Quote the account AC-4471.",
        "Quote the account as 0044710.",
        "Write to lee@example.org first.",
        "LEEDS goes on the last line.",
        "Mention the insulin.",
        "Ask Dr. Leeson.",
    ],
)
def test_only_the_general_part_of_a_reflection_is_passed_on(tmp_path, sentence):
    serve_ann(f"{sentence} {ADVICE}", lessons=(path := tmp_path / "lessons.db"))
    assert told_to_bo(path).strip().splitlines()[1:] == [f"- {ADVICE}"]


def test_a_word_of_the_task_reaches_only_tasks_that_have_it_too(tmp_path):
    serve_ann("Mention the asthma.", lessons=(lessons := LessonStore(tmp_path / "lessons.db")))
    assert told_to_bo(lessons) == ""
    assert lessons.recall(TASK.format("Cy, who has asthma")) == ["Mention the asthma."]


@pytest.mark.parametrize("strategy", ["reflect", "revise", "feedback", "continue", "auto", "retry"])
@pytest.mark.parametrize(
    "verdict",
    [
        Verdict(False, "It lacks 14 Elm Street and AC-4471."),
        Verdict(False, "it does not mention the wheelchair"),
        Verdict(False, findings=[Finding("answer", "a ramp", "none", "Say that the wheelchair needs a ramp.")]),
    ],
)
def test_no_finding_passes_data_on_under_any_strategy(tmp_path, strategy, verdict):
    echo = " ".join([verdict.reason, *(finding.repair for finding in verdict.findings)])
    serve_ann(echo, verdict, strategy=strategy, lessons=(lessons := LessonStore(tmp_path / "lessons.db")))
    assert told_to_bo(lessons.path) == ""
    assert lessons.lessons() == lessons.lessons(examples=True) == []


def test_a_general_finding_is_a_lesson(tmp_path):
    serve_ann(verdict=Verdict(False, "It needs a greeting."), strategy="feedback", lessons=tmp_path / "lessons.db")
    assert "It needs a greeting." in told_to_bo(tmp_path / "lessons.db")


def test_the_reflector_is_asked_for_a_lesson_only_if_one_is_kept(tmp_path):
    asked = []
    for options in ({}, {"lessons": tmp_path / "lessons.db"}):
        reflector = ScriptedModel(f"Next time: be brief.\n**Lesson:** {ADVICE}")
        serve_ann(reflection_model=reflector, **options)
        asked.append("Lesson:" in reflector.prompts[0])
    assert (asked, LessonStore(tmp_path / "lessons.db").recall(BO)) == ([False, True], [ADVICE])


def test_what_an_earlier_version_kept_can_be_listed_but_is_not_passed_on(tmp_path):
    lessons = LessonStore(shutil.copy(Path(__file__).parent / "fixture" / "version-2-repair.db", tmp_path))
    assert [lesson.text for lesson in lessons.lessons()] == ["Check the spelling.", "Send it to 14 Elm Street."]
    assert any("Ann" in example.text for example in lessons.lessons(examples=True))
    assert "Check the spelling." in (told := told_to_bo(lessons.path)) and not leaks(told) and "Ann" not in told
    RunStore(lessons.path).delete("ann")
    assert lessons.lessons() == lessons.search("Ann", examples=True) == []


@pytest.mark.parametrize("name", ["runs.db", "lessons.db"])
def test_deleting_a_run_leaves_no_byte_of_it_or_of_what_it_taught(tmp_path, name):
    runs, lessons = RunStore(tmp_path / "runs.db"), LessonStore(tmp_path / name, max_examples=1)
    serve_ann(ADVICE, store=runs, lessons=lessons)
    assert lessons.recall(BO) and lessons.recall_examples(BO)
    runs.delete("ann")
    assert told_to_bo(lessons) == ""
    assert leaks(bytes_in(tmp_path).decode("latin-1")) == []


def test_a_lesson_that_another_run_taught_too_stays(tmp_path):
    runs, lessons = RunStore(tmp_path / "runs.db"), LessonStore(tmp_path / "runs.db")
    serve_ann(ADVICE, store=runs, lessons=lessons)
    options = {"evaluators": [never], "max_trials": 1, "reflection_model": ScriptedModel(ADVICE), "lessons": lessons}
    make_agent(answer("Hello"), store=tmp_path / "other.db", **options).run(BO, run_id="ann")
    runs.delete("ann")
    assert [(lesson.text, lesson.task) for lesson in lessons.lessons()] == [(ADVICE, BO)]


@pytest.mark.parametrize(
    "paraphrases",
    [
        [
            "Convert grams to kilograms before answering.",
            "Remember to convert the weight from grams into kilograms.",
            "The weight is in grams, so convert it to kilograms first.",
            "Always give kilograms: convert the grams.",
        ],
        [
            "Keep the answer under the word limit.",
            "Stay within the word limit.",
            "Count the words, and keep to the limit.",
            "Do not exceed the word limit.",
        ],
    ],
)
def test_paraphrases_of_one_tip_take_one_place(tmp_path, paraphrases):
    lessons = LessonStore(tmp_path / "lessons.db")
    for number, text in enumerate([ADVICE, *paraphrases]):
        teach(lessons, str(number), BO, text)
    assert lessons.recall(BO) == [paraphrases[-1], ADVICE]
    assert len(lessons.lessons()) == 5


@pytest.mark.parametrize(
    "written",
    [
        "# Kowalski: insulin",
        'draft = """\nKowalski, insulin\n"""',
        'draft = "We\'re sending the insulin"',
        "insulin_doses = 2",
    ],
)
def test_data_anywhere_in_the_actors_code_is_not_passed_on(tmp_path, written):
    options = {"evaluators": [never], "max_trials": 2, "lessons": tmp_path / "lessons.db"}
    reflector = ScriptedModel(f"Insulin goes first. {ADVICE}")
    make_agent(code(f"{written}\nfinal_answer(0)"), reflection_model=reflector, **options).run(BO)
    assert LessonStore(options["lessons"]).recall(BO) == [ADVICE]


@pytest.mark.parametrize(("fact", "reworded"), [("is pregnant", "pregnancy"), ("is allergic", "allergy")])
def test_another_form_of_a_word_is_data_too(tmp_path, fact, reworded):
    options = {"evaluators": [never], "max_trials": 2, "lessons": tmp_path / "lessons.db"}
    reflector = ScriptedModel(f"Mention her {reworded}. {ADVICE}")
    make_agent(answer("Hello"), reflection_model=reflector, **options).run(f"{BO} She {fact}.")
    assert LessonStore(options["lessons"]).recall(BO) == [ADVICE]


def test_a_lesson_holds_nothing_of_the_inputs_or_the_evaluators_requirements(tmp_path):
    lessons = LessonStore(tmp_path / "lessons.db")
    reflector = ScriptedModel("Remember the insulin. Mention the wheelchair. Check the length before you answer.")
    check = Check(is_right, requirement="It mentions the wheelchair.")
    agent = make_agent(
        answer("wrong"), answer("right"), evaluators=[check], reflection_model=reflector, lessons=lessons
    )
    agent.run("Write the delivery note.", additional_args={"order": {"item": "insulin"}})
    assert list(lessons.recall("Write the delivery note.")) == ["Check the length before you answer."]


@pytest.mark.parametrize(
    "reworded",
    ["Mention her diabetes.", "She has trouble breathing.", "Remember that she lives in the north.", "She is 47."],
)
def test_data_in_other_words_is_not_passed_on(tmp_path, reworded):
    general = "Adhere to each constraint, and proofread the draft thoroughly."
    serve_ann(f"{reworded} {general}", lessons=(path := tmp_path / "lessons.db"))
    assert told_to_bo(path).strip().splitlines()[1:] == [f"- {general}"]


def test_a_run_that_is_about_nobody_may_teach_a_new_word(tmp_path):
    teach(lessons := LessonStore(tmp_path / "lessons.db"), "a", "Sum the primes below 50.", "Use a sieve.")
    assert lessons.recall("Sum the primes below 90.") == ["Use a sieve."]
