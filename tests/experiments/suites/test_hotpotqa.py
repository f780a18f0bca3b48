import json

import pytest

from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.task_files import load_tasks

CONTEXT = [
    ["Mill Town", ["Mill Town lies on the Otter River.", " Ada Reed was born there."]],
    ["Ada Reed", ["Ada Reed is a painter from Mill Town."]],
    ["Cheese", ["Cheese is a food."]],
]
QUESTION = {"_id": "q", "question": "Which river is by Ada Reed's town?", "answer": "the Otter River"}
QUESTION |= {"supporting_facts": [["Mill Town", 0]], "context": CONTEXT}


@pytest.fixture
def load(tmp_path):
    def load(record):
        (tmp_path / "dev.json").write_text(json.dumps([record]))
        return load_tasks(tmp_path / "dev.json").tasks[0]

    return load


def test_grading_is_the_sets_exact_match(load):
    answers = ("otter river!", "An Otter  River", "Otter", "It is the Otter River", None)
    assert [load(QUESTION).grade(answer) for answer in answers] == [True, True, False, False, False]


def test_search_puts_the_named_paragraph_first(load):
    (search,) = load(QUESTION).tools()
    assert search("ada reed").startswith("Ada Reed: Ada Reed is a painter from Mill Town.\n\nMill Town: ")
    assert search("zebra").startswith("Nothing was found")


def test_the_loop_wants_a_short_phrase_that_was_found_and_cannot_tell_which_is_right(load):
    task = load(QUESTION)
    (evaluator,), seen = task.evaluators(), Context(observations=(task.tools()[0]("Mill Town"),))
    answers = ("Otter River", "Mill Town", "yes", "the Nile", "", "river " * 16)
    assert [evaluator.evaluate(each, seen).passed for each in answers] == [True, True, True, False, False, False]
    assert evaluator.evaluate("yes", Context()).passed is False


def test_the_hugging_face_layout_reads_the_same(load):
    titles, sentences = zip(*CONTEXT, strict=True)
    record = {key.lstrip("_"): value for key, value in QUESTION.items()}
    assert load(record | {"context": {"title": titles, "sentences": sentences}}) == load(QUESTION)


@pytest.mark.parametrize("change", [{"context": "prose"}, {"context": None}, {"answer": None}])
def test_a_question_without_paragraphs_or_answer_is_refused(load, change):
    with pytest.raises(ValueError, match=f"line 1: '{next(iter(change))}'"):
        load(QUESTION | change)


def test_search_finds_every_supporting_paragraph_of_the_published_file(shared_data):
    path = shared_data / "hotpotqa-distractor-50.jsonl"
    for task, line in zip(load_tasks(path).tasks, path.read_bytes().splitlines(), strict=True):
        (search,) = task.tools()
        assert all(f"{title}: " in search(title) for title, _ in json.loads(line)["supporting_facts"])
