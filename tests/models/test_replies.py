import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from smolagents import ChatMessage, ChatMessageStreamDelta, TokenUsage
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent.models.chat import ending_of
from reflexion_agent.models.profiled import profile_for
from reflexion_agent.models.replies import Reading, as_reply
from reflexion_agent.models.streams import Relay
from reflexion_agent.testing import ScriptedModel

TAGS = profile_for(ScriptedModel("")).thinking_tags


def read(text, prompt=""):
    return Reading(prompt, (), TAGS).read(as_reply(text))


def streamed(reading, pieces):
    relay = Relay(reading.preview)
    shown = [relay.show(ChatMessageStreamDelta(piece)) for piece in pieces]
    return [*shown, relay.end(reading.read(as_reply("".join(pieces))))]


def test_parts_are_joined_and_the_models_own_message_is_left_alone():
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "a"}, "b"]
    original = ChatMessage("assistant", parts)
    assert as_reply(original).content == "ab"
    assert original.content is parts


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hmm.</think>Check the units.",
        "Hmm, musing.\n</think>\nCheck the units.",
        "Hmm, musing.</think>Check the units.",
        "</think>\n\nCheck the units.",
        "\n<THINKING>Hmm.</THINKING> <think>\nMore.\n</think>\nCheck the units.",
        "<think>It wrote </think> early.</think>Check the units.",
        "[THINK]Hmm.[/THINK]Check the units.",
        "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Check the units.",
        "Check the units.\n<reasoning>They were mixed.</reasoning>\n",
        "Check the units.\n<think>Or perhaps",
    ],
)
def test_thinking_is_no_part_of_a_reply(text):
    assert read(text).content == "Check the units."


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("Strip the `</think>` tag first.", ""),
        ("Models put it in <think>tags</think> like these.", ""),
        ('{"reason": "a stray </think> tag", "passed": false}', ""),
        ("No, it says </think>\nYes", "The answer: </think>\nYes"),
        ("No, it ends with:\n</think>\nYes", "The answer: </think>\nYes"),
        ("  Plain text.\n", ""),
    ],
)
def test_a_tag_that_is_spoken_of_or_quoted_stays(text, prompt):
    assert read(text, prompt).content == text


def test_what_was_said_before_a_block_of_thinking_stays():
    assert read("No.\n<think>Hmm.</think>Yes.").content == "No.\nYes."


def test_thinking_is_found_though_the_prompt_speaks_of_its_tags():
    prompt = "Explain <think> and </think>."
    assert read("Hmm.\n</think>\nName both.", prompt).content == "Name both."
    assert read("<think>Hmm.</think>Name both.", prompt).content == "Name both."


@pytest.mark.parametrize("text", [None, " ", "<think>Yes", "<think>Yes</think>\n", "Yes</think>"])
def test_a_reply_of_thinking_alone_is_empty(text):
    assert ending_of(read(text)) == "empty"


@pytest.mark.parametrize(
    ("raw", "ending"),
    [
        (None, "complete"),
        ({"stop_reason": "refusal"}, "refused"),
        ({"stopReason": "guardrail_intervened"}, "filtered"),
        ({"choices": [{"finish_reason": "abort"}]}, "cut_off"),
        ({"completion_kwargs": {"max_new_tokens": 2}}, "cut_off"),
        ({"completion_kwargs": {"max_new_tokens": 3}}, "complete"),
    ],
)
def test_endings_in_other_clients_words(raw, ending):
    assert ending_of(ChatMessage("assistant", "Yes", raw=raw, token_usage=TokenUsage(5, 2))) == ending


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.text("ab<>", max_size=4) | st.sampled_from(["<thi", "</thi", "nk>", "<think>", "</think>", "\n"])),
    st.sampled_from([[], ["<a>"], ["aab"], ["<a>", "<b>"], ["", "b"]]),
)
def test_a_stream_is_read_like_a_whole_reply_wherever_it_is_split(pieces, stops):
    reading = Reading("", stops, TAGS)
    deltas = streamed(reading, pieces)
    assert agglomerate_stream_deltas(deltas).content == reading.read(as_reply("".join(pieces))).content


def test_a_stream_shows_its_text_as_it_comes_but_not_its_thinking():
    reading = Reading("", (), TAGS)
    shown = [delta.content for delta in streamed(reading, ["<thi", "nk>Hmm", ".</think>", "Check", " the", " units."])]
    assert shown == ["", "", "", "Check", " the", " units.", ""]
