import json

from reflexion_agent.store import LessonStore
from reflexion_agent.testing import ScriptedModel, answer
from tests.store.helpers import teach


def test_lessons_are_kept_and_used_only_when_asked(reflexion, monkeypatch):
    def run(task, *options):
        model = ScriptedModel(answer("one two three"), "Use fewer words.", answer("one"))
        monkeypatch.setattr("reflexion_agent.cli.run.choose_model", lambda *args, **kwargs: model)
        assert reflexion("run", task, "--criteria", "At most 2 words.", *options)[0] == 0
        return "Use fewer words." in model.prompts[0]

    assert "No lessons" in reflexion("lessons")[1]
    assert not run("Count sheep.")
    assert not run("Count sheep.", "--lessons")
    assert not run("Count black sheep.")
    assert run("Count black sheep.", "--lessons", "--no-store")


def test_list_search_and_forget(reflexion, tmp_path):
    store = LessonStore(tmp_path / "store.db")
    teach(store, "run-a", "Sum the primes.", "Start at [/2] \x1b[2J.")
    teach(store, "run-b", "Bake a cake.", "Heat the oven.")

    def ids(*command):
        return [each["id"] for each in json.loads(reflexion("lessons", *command, "--store", store.path, "--json")[1])]

    _, out, _ = reflexion("lessons", "--store", store.path)
    assert all(part in out for part in (r"Start at [/2] \x1b[2J.", "run-a", "Sum the primes.", "given 0"))
    assert (ids("list"), ids("list", "--limit", 1)) == ([2, 1], [2])
    assert (ids("search", "oven"), ids("search", "--task", "Sum the odd primes.")) == ([2], [1])
    assert [reflexion("lessons", "forget", each, "--store", store.path)[0] for each in (2, 2, 10**30)] == [0, 2, 2]
    assert ids() == [1]


def test_examples_are_shown_only_on_request(reflexion, tmp_path):
    teach(store := LessonStore(tmp_path / "store.db", max_examples=1), "run-a", "Sum the primes.")
    for command in ([], ["list"], ["search", "primes"], ["search", "--task", "Sum the odd primes."]):
        assert "No lessons" in reflexion("lessons", *command, "--store", store.path)[1]
        assert "Example 1" in reflexion("lessons", *command, "--store", store.path, "--examples")[1]
