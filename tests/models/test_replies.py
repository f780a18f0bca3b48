from hypothesis import given, settings
from hypothesis import strategies as st
from smolagents import ChatMessage, ChatMessageStreamDelta

from reflexion_agent.models.replies import as_reply, until_stop


def test_parts_are_joined_and_the_models_own_message_is_left_alone():
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "a"}, "b"]
    original = ChatMessage("assistant", parts)
    assert as_reply(original).content == "ab"
    assert original.content is parts


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("ab<>", max_size=4)), st.sampled_from([[], ["<a>"], ["aab"], ["<a>", "<b>"], ["", "b"]]))
def test_a_stream_is_trimmed_like_a_whole_reply_wherever_it_is_split(pieces, stops):
    deltas = until_stop([ChatMessageStreamDelta(content=piece) for piece in pieces], stops)
    assert "".join(delta.content for delta in deltas) == as_reply("".join(pieces), stops).content
