import pickle
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from reflexion_agent.core.state import Progress
from reflexion_agent.store import LessonStore, RunStore, text_index
from reflexion_agent.store.retirement import is_proven_useless
from reflexion_agent.testing import answer
from tests.helpers import is_right, make_agent, system_prompts
from tests.store.helpers import KEY, exit_status, fork, needs_fork, teach

PRIMES = "What is the sum of the prime numbers below 100?"
SIEVE = "Remember that 1 is not a prime, and start the sieve at 2."


@pytest.fixture
def store(tmp_path):
    return LessonStore(tmp_path / "store.db")


def test_a_failure_on_one_task_reaches_the_first_prompt_of_a_similar_one(store):
    settings = {"evaluators": [is_right], "lessons": store.path, "store": store.path}
    first = make_agent(answer("wrong"), answer("right"), reflection_model=lambda _: SIEVE, **settings).run(PRIMES)

    agent = make_agent(answer("right"), **settings)
    second = agent.run("Sum all primes below 5000.")
    agent.run("Sum all primes below 5000.", run_id=second.run_id)
    agent.run("What is the capital of Peru?")

    assert [SIEVE in prompt for prompt in system_prompts(agent.model)] == [True, False]
    (lesson,) = store.lessons()
    assert (lesson.task, lesson.runs, lesson.given, lesson.helped) == (PRIMES, (first.run_id,), 1, 1)
    assert RunStore(store.path).events(second.run_id)[0].lessons == (SIEVE,)


@pytest.mark.parametrize(
    ("known", "asked", "related"),
    [
        (PRIMES, "Summing primes under 30", True),
        ("Apply the discount.", "Which rule applied?", True),
        ("Apply the discount.", "Name an app.", False),
        ("Write a haiku about autumn rain.", "Write a haiku about snow.", True),
        ("What is 6 * 7?", "Compute 6*7", True),
        ("What is 17 * 23?", "What is 48 times 19?", True),
        ("Calculate 15% of 240", "What is 20% of 90?", True),
        ("What is 17 * 23?", "What is 17 + 23?", False),
        ("???", "???", True),
        ("计算一百以内所有质数的和", "计算一千以内质数的和", True),
        ("Посчитай сумму простых чисел", "Найди сумму простых чисел до ста", True),
        (PRIMES, "What is the capital of the country below Mexico?", False),
        (PRIMES, "Give the phone number of the Louvre's ticket office.", False),
        ("Write a short poem about the sea.", "Write a short SQL query.", False),
        ("What is it?", "What is that?", False),
        ("计算一百以内所有质数的和", "写一首关于秋天的诗", False),
    ],
)
def test_only_a_related_task_is_given_the_lesson(store, known, asked, related):
    teach(store, "a", known, SIEVE)
    assert store.recall(asked) == ([SIEVE] if related else [])


@pytest.mark.parametrize("text", ['"', "NEAR(a b) OR NOT *", "terms: ^x", "'; DROP TABLE lessons; --", "\0\udc80", ""])
def test_query_syntax_is_only_text(store, text):
    teach(store, "a", f"prime sieve wheel {text}", f"Mind this {text}")
    assert len(store.recall(f"{text} prime sieve")) == len(store.search(f"sieve {text}")) == 1


def test_the_most_similar_tasks_come_first_within_both_caps(store):
    teach(store, "a", "sort names alphabetically ignoring case", "Far.")
    teach(store, "b", "sort names by length", "Long" + " long" * 500, "Near.")
    teach(store, "c", "sort names by length, then reverse", "Middling.")
    task = "Sort the names by length"
    assert [text[:4] for text in store.recall(task)] == ["Near", "Long", "Midd"]
    assert len(store.recall(task)[1]) == 1_000
    assert LessonStore(store.path, max_chars=100).recall(task) == ["Near.", "Middling.", "Far."]
    assert LessonStore(store.path, max_lessons=1).recall(task) == ["Near."]
    assert LessonStore(store.path, max_chars=100, min_similarity=0.99).recall(task) == ["Near."]


def test_a_task_of_common_words_is_still_found(store, monkeypatch):
    monkeypatch.setattr(text_index, "_RANKED_MATCHES", 0)
    teach(store, "a", "red green blue", "Mix light.")
    teach(store, "b", "red amber stop", "Wait.")
    assert store.recall("green blue red") == store.recall("green blue stop") == ["Mix light."]


def test_a_repeated_lesson_is_kept_once_with_each_source(store):
    teach(store, "a", PRIMES, SIEVE, SIEVE)
    teach(store, "b", "Factorise 91.", "- " + SIEVE.replace(", ", ",\n  "))
    assert [lesson.runs for lesson in store.lessons()] == [("a", "b")]
    assert store.recall("Factorise 77.") == [SIEVE]


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        ("Always apply the loyalty discount {} adding the sales tax to the order total.", "before", "after"),
        ("Sort the customer orders by delivery date in {} order, then print the table header.", "rising", "falling"),
        ("Keep the rows of the order table where the price {} 50.", ">", "<"),
        ("The disk tool gives every size in {}.", "Mb", "MB"),
        ("Read the table called {}.", "order", "orders"),
    ],
)
def test_a_lesson_that_says_something_else_is_never_dropped(store, template, first, second):
    teach(store, "a", PRIMES, template.format(first))
    teach(store, "b", PRIMES, template.format(second))
    assert store.recall(PRIMES) == [template.format(second), template.format(first)]


def test_outcomes_count_once_and_outages_not_at_all(store):
    teach(store, "source", PRIMES, SIEVE)
    for _ in range(2):
        teach(store, "better", PRIMES, lessons=[SIEVE])
        teach(store, "same", PRIMES, SIEVE, lessons=[SIEVE])
        for ending in ("max_trials", "stalled", "model_error", "interrupted", "unjudged", "budget"):
            teach(store, ending, PRIMES, SIEVE, lessons=[SIEVE, "Long forgotten."], ending=ending)
    (lesson,) = store.lessons()
    assert (lesson.given, lesson.passed, lesson.helped) == (4, 2, 1)


def test_any_pass_beats_a_run_that_never_passed(store):
    teach(store, "source", PRIMES, SIEVE, ending="max_trials")
    teach(store, "later", PRIMES, SIEVE, SIEVE, lessons=[SIEVE])
    assert store.lessons()[0].helped == 1


def test_a_lesson_that_does_not_help_is_retired_and_not_learned_again(store):
    teach(store, "source", PRIMES, SIEVE)
    for number in range(8):
        assert store.recall(PRIMES) == [SIEVE]
        teach(store, str(number), PRIMES, SIEVE, lessons=[SIEVE], ending="max_trials")
    teach(store, "again", PRIMES, SIEVE)
    assert store.recall(PRIMES) == []
    assert [lesson.retired for lesson in store.lessons()] == [True]


def test_a_lesson_with_a_better_record_goes_first(store):
    teach(store, "source", PRIMES, SIEVE, "Check twice.")
    assert store.recall(PRIMES) == ["Check twice.", SIEVE]
    teach(store, "later", PRIMES, lessons=[SIEVE])
    assert store.recall(PRIMES) == [SIEVE, "Check twice."]


@pytest.mark.parametrize(("share", "chance"), [(0.5, 0.005), (1 / 3, 0.11), (0.1, 0.99)])
def test_the_documented_chances_of_retirement_within_fifty_runs(share, chance):
    alive = {0: 1.0}
    for given in range(1, 51):
        after = {k: alive.get(k, 0) * (1 - share) + alive.get(k - 1, 0) * share for k in range(given + 1)}
        alive = {helped: mass for helped, mass in after.items() if not is_proven_useless(helped, given)}
    assert 1 - sum(alive.values()) == pytest.approx(chance, abs=0.005)


def test_search_reads_lessons_and_their_tasks(store):
    teach(store, "a", PRIMES, SIEVE)
    teach(store, "b", "Sift the flour.", "Use a fine sieve.")
    found = {words: [lesson.id for lesson in store.search(words)] for words in ("sieves", "flour", "fine prime", "")}
    assert found == {"sieves": [2, 1], "flour": [2], "fine prime": [], "": []}


def test_forgetting_is_all_or_nothing_and_leaves_no_trace(store):
    teach(store, "a", PRIMES, SIEVE, "Check twice.")
    with pytest.raises(ValueError, match="no lesson 3"):
        store.forget(1, 3)
    store.forget(2)
    assert store.recall(PRIMES) == [SIEVE]
    store.forget(1)
    with closing(sqlite3.connect(store.path)) as connection:
        for table in ("lesson_tasks", "lesson_sources", "task_terms", "task_terms_counts", "lesson_terms_counts"):
            assert connection.execute(f"SELECT * FROM {table}").fetchall() == []


@needs_fork
def test_processes_that_learn_the_same_lesson_make_one(store):
    children = [fork(lambda run=run: teach(store, run, PRIMES, SIEVE)) for run in "abcd"]
    assert [exit_status(child) for child in children] == [0] * 4
    assert [sorted(lesson.runs) for lesson in store.lessons()] == [list("abcd")]


@pytest.mark.parametrize("bad", [{"max_lessons": 0}, {"max_chars": "9"}, {"min_similarity": 2}, {"embedder": 3}])
def test_bad_settings_are_named(tmp_path, bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        LessonStore(tmp_path / "store.db", **bad)


class Topics:
    """Embeds a text by the topics that it mentions."""

    def __init__(self, *topics):
        self.topics = topics or (("car", "automobile"), ("cake", "pastry"), ("ships",))
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return [[float(any(word in text for word in topic)) for topic in self.topics] for text in texts]


@pytest.mark.parametrize("form", [lambda model: model, lambda model: model.encode], ids=["object", "function"])
def test_embeddings_find_a_task_with_no_word_in_common(store, form):
    teach(store, "a", "Price a car.", "Ask its age.")
    by_meaning = LessonStore(store.path, form(Topics()))
    assert (store.recall("Value an automobile."), by_meaning.recall("Value an automobile.")) == ([], ["Ask its age."])
    assert by_meaning.recall("Price a pastry.") == by_meaning.recall("Price nothing.") == []
    teach(store, "b", "Bake a cake.", "Heat the oven.")
    assert pickle.loads(pickle.dumps(by_meaning)).recall("pastry") == by_meaning.recall("pastry") == ["Heat the oven."]
    store.forget(2)
    assert by_meaning.recall("pastry") == []


def test_vectors_are_bought_once_for_each_model_and_without_keys(store):
    teach(store, "a", "Price a car.", "Ask its age.")
    first, same, other = Topics(), Topics(), Topics(("ships",), ("cake",), ("car", "automobile"))
    for model in (first, same, other):
        assert LessonStore(store.path, model).recall(f"automobile {KEY}") == ["Ask its age."]
        assert model.seen[-1] == "automobile [redacted]"
    assert ["Price a car." in model.seen for model in (first, same, other)] == [True, False, True]


def test_a_name_is_sent_to_litellm(store, monkeypatch):
    def embedding(model, input, timeout):
        assert model == "openai/small"
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(Topics().encode(input))]
        return SimpleNamespace(data=data[::-1])

    monkeypatch.setitem(sys.modules, "litellm", SimpleNamespace(embedding=embedding))
    teach(store, "a", "Price a car.", "Ask its age.")
    teach(store, "b", "Bake a cake.", "Heat the oven.")
    assert LessonStore(store.path, "openai/small").recall("automobile") == ["Ask its age."]


@pytest.mark.parametrize("embedder", [lambda texts: 1 / 0, lambda texts: [], lambda texts: [[float("nan")]]])
def test_a_failing_embedder_warns_and_words_take_over(store, caplog, embedder):
    teach(store, "a", PRIMES, SIEVE)
    assert LessonStore(store.path, embedder).recall("Sum the primes.") == [SIEVE]
    (warning,) = caplog.messages
    assert "by their words instead" in warning


def test_a_new_run_under_a_deleted_runs_id_leaves_its_lessons(store):
    runs = RunStore(store.path)
    for lesson in ("Sieve.", "Divide by trial."):
        settings = {"evaluators": [is_right], "reflection_model": lambda _, lesson=lesson: lesson, "max_trials": 1}
        make_agent(answer("wrong"), store=runs, lessons=store, **settings).run(PRIMES, run_id="a")
        store.learn(Progress(runs.events("a")))
        assert [each.text for each in store.lessons()] == [lesson]
        runs.delete("a")
