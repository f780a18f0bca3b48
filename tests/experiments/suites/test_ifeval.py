import json

import pytest

from reflexion_agent.experiments.suites.ifeval_checks import CHECKS
from reflexion_agent.experiments.task_files import load_tasks

CASES = [
    ("combination:repeat_prompt", {"prompt_to_repeat": "Say hi."}, " say hi. Hi!", "Sure. Say hi."),
    ("combination:two_responses", {}, "a\n******\nb", "a ****** a"),
    ("detectable_content:number_placeholders", {"num_placeholders": 2}, "[a] []", "[a] [b\n]"),
    ("detectable_content:postscript", {"postscript_marker": "P.P.S"}, "Bye. p. p. s hi", "P.S. hi"),
    ("detectable_format:constrained_response", {}, "Well. My answer is no.", "my answer is no"),
    ("detectable_format:json_format", {}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    ("detectable_format:multiple_sections", {"section_spliter": "Day", "num_sections": 2}, "Day 1 Day2", "Day 1 day 2"),
    ("detectable_format:number_bullet_lists", {"num_bullets": 2}, "**A**\n* a\n- b", "* a\n---\n* b"),
    ("detectable_format:number_highlighted_sections", {"num_highlights": 2}, "*a* **b**", "**a** * *"),
    ("detectable_format:title", {}, "<<A>>", "<< >>"),
    ("keywords:existence", {"keywords": ["dog", "day"]}, "Dogs today", "dog"),
    ("keywords:forbidden_words", {"forbidden_words": ["cat"]}, "cats", "Cat."),
    ("keywords:frequency", {"keyword": "knot", "relation": "less than", "frequency": 2}, "knot", "knot Knots"),
    ("keywords:letter_frequency", {"letter": "j", "let_relation": "at least", "let_frequency": 2}, "Jj", "j"),
    (
        "length_constraints:nth_paragraph_first_word",
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "It"},
        'a\n\n"it\'s so"',
        "a\n\nItaly",
    ),
    ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "a\n***\nb ***", "a *** *** b"),
    ("length_constraints:number_words", {"relation": "less than", "num_words": 3}, "it is", "it isn't"),
    ("punctuation:no_comma", {}, "a b", "1,000"),
    ("startend:end_checker", {"end_phrase": "Any questions?"}, '"Done. any questions?"', "Any questions? Bye"),
    ("startend:quotation", {}, ' "a\nb" ', '"'),
]


@pytest.fixture
def load(tmp_path):
    def load(*instructions):
        records = [
            {"key": key, "prompt": "Write.", "instruction_id_list": [kind], "kwargs": [arguments]}
            for key, (kind, arguments) in enumerate(instructions)
        ]
        (tmp_path / "input_data.jsonl").write_text("\n".join(map(json.dumps, records)))
        return load_tasks(tmp_path / "input_data.jsonl")

    return load


@pytest.mark.parametrize(("kind", "arguments", "good", "bad"), CASES)
def test_each_kind_is_graded_by_the_published_semantics(load, kind, arguments, good, bad):
    (task,) = load((kind, arguments)).tasks
    assert [task.grade(answer) for answer in (good, bad, " ", None)] == [True, False, False, False]
    assert task.criteria


def test_every_covered_kind_has_a_case():
    assert {kind for kind, *_ in CASES} == CHECKS.keys()


def test_prompts_that_are_not_covered_are_skipped_and_counted(load):
    loaded = load(("language:response_language", {"language": "bn"}), ("punctuation:no_comma", {}))
    assert [task.id for task in loaded.tasks] == ["1"]
    assert loaded.notes == (
        "Skipped 1 of 2 prompts, for instructions that are not covered: language:response_language (1).",
    )


def test_the_hugging_face_layout_reads_the_same(load):
    kind = "detectable_format:number_bullet_lists"
    assert load((kind, {"num_bullets": 2.0, "keyword": None})) == load((kind, {"num_bullets": 2}))


@pytest.mark.parametrize(
    "arguments", [{}, {"relation": "about", "num_words": 3}, {"relation": "at least", "num_words": "3"}]
)
def test_arguments_that_cannot_be_checked_are_refused(load, arguments):
    with pytest.raises(ValueError, match=r"line 1: .*Correct"):
        load(("length_constraints:number_words", arguments))


def test_the_published_file(shared_data):
    loaded = load_tasks(shared_data / "ifeval-even-keys.jsonl")
    assert (loaded.name, len(loaded.tasks)) == ("ifeval", 172)
