import functools
import pickle
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from PIL import Image
from smolagents import ChatMessage, ChatMessageStreamDelta, Model, TokenUsage
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent import CachedModel
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.cache import sampling_as
from reflexion_agent.models.chat import message
from reflexion_agent.testing import ScriptedModel, answer, cut_off
from tests.helpers import make_agent

ASK = [message("user", "Pick a number.")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache.db"


def scripted(*replies, **attributes):
    model = ScriptedModel(*replies)
    vars(model).update(attributes)
    return model


def picture(colour):
    return [ChatMessage("user", [{"type": "image", "image": Image.new("RGB", (2, 2), colour)}])]


def in_trial(model, trial):
    return sampling_as(f"trial {trial} actor call 1").run(model.generate, ASK).content


def was_cached(reply):
    return getattr(getattr(reply, "reply", reply), "cached", False)


class Streaming(Model):
    def generate_stream(self, messages, **options):
        yield ChatMessageStreamDelta(content="one ")
        yield ChatMessageStreamDelta(content="two", token_usage=TokenUsage(3, 2))


def test_each_trial_is_its_own_sample_and_a_rerun_replays_them(path):
    inner = ScriptedModel("a", "b", "c", "never")
    model = CachedModel(inner, path)
    assert [in_trial(model, trial) for trial in (1, 2, 3, 1, 2, 3)] == list("abcabc")
    assert [in_trial(CachedModel(inner, path), trial) for trial in (3, 1)] == ["c", "a"]
    assert len(inner.calls) == 3


def test_outside_the_agent_repeats_are_counted_and_a_failure_takes_no_number(path):
    model = CachedModel(ScriptedModel("a", ConnectionError(), "b"), path)
    model.generate(ASK)
    with pytest.raises(ConnectionError):
        model.generate(ASK)
    model.generate(ASK)
    rerun = CachedModel(ScriptedModel("new"), path)
    assert [rerun.generate(ASK).content for _ in range(3)] == ["a", "b", "new"]


def test_threads_draw_different_samples(path):
    def draw_all(model):
        with ThreadPoolExecutor(4) as pool:
            return sorted(pool.map(lambda _: model.generate(ASK).content, range(8)))

    assert draw_all(CachedModel(ScriptedModel(*"abcdefgh"), path)) == list("abcdefgh")
    assert draw_all(CachedModel(ScriptedModel("new"), path)) == list("abcdefgh")


@pytest.mark.parametrize(
    ("change", "is_hit"),
    [
        ({}, True),
        ({"model": {"api_key": "rotated", "kwargs": {"timeout": 5}}}, True),
        ({"options": {"response_format": None}}, True),
        ({"seed": 1}, False),
        ({"model": {"model_id": "other"}}, False),
        ({"model": {"api_base": "http://127.0.0.1:1"}}, False),
        ({"model": {"seed": 1}}, False),
        ({"model": {"kwargs": {"max_tokens": 9}}}, False),
        ({"messages": picture("blue")}, False),
        ({"options": {"stop_sequences": ["x"]}}, False),
        ({"options": {"response_format": {"type": "json_object"}}}, False),
        ({"options": {"grammar": 'root ::= "a"'}}, False),
        ({"options": {"temperature": 0}}, False),
        ({"options": {"seed": 1}}, False),
    ],
)
def test_the_key_is_what_shapes_the_reply(path, change, is_hit):
    CachedModel(ScriptedModel("a"), path).generate(picture("red"))
    model = CachedModel(scripted("b", **change.get("model", {})), path, seed=change.get("seed", 0))
    assert was_cached(model.generate(change.get("messages", picture("red")), **change.get("options", {}))) is is_hit


def test_functions_of_one_name_do_not_share_replies(path):
    def saying(word):
        return lambda messages: word

    def say(word, messages):
        return word

    def functions():
        partials = [functools.partial(say, "e"), functools.partial(say, "f")]
        return [lambda messages: "a", lambda messages: "b", saying("c"), saying("d"), *partials]

    assert [CachedModel(each, path).generate(ASK).content for each in functions()] == list("abcdef")
    assert all(was_cached(CachedModel(each, path).generate(ASK)) for each in functions())


def test_a_hit_keeps_tokens_finish_reason_logprobs_and_tool_calls(path):
    choice = {"finish_reason": "length", "logprobs": {"content": [{"token": "Yes", "logprob": -0.25}]}}
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": {"at": "é\ud800"}}}
    reply = ChatMessage("assistant", "Yes", [call], {"choices": [choice]}, TokenUsage(8, 3))
    miss, hit = (CachedModel(lambda messages: reply, path).generate(ASK) for _ in range(2))
    assert (was_cached(miss), was_cached(hit)) == (False, True)
    assert vars(hit).items() >= vars(reply).items()


def test_a_finished_stream_is_replayed_and_an_abandoned_one_is_not(path):
    abandoned = CachedModel(Streaming(), path).generate_stream(ASK)
    next(abandoned)
    abandoned.close()
    miss, hit = (list(CachedModel(Streaming(), path).generate_stream(ASK)) for _ in range(2))
    assert not any(map(was_cached, miss))
    assert all(map(was_cached, hit))
    assert agglomerate_stream_deltas(hit) == agglomerate_stream_deltas(miss)


def test_a_reply_that_holds_a_key_is_returned_but_not_stored(path):
    key = "cache-key-5d20b7aa"
    model = CachedModel(scripted(f"Use {key}.", api_key=key), path)
    assert model.generate([message("user", key)]).content == f"Use {key}."
    assert not any(key.encode() in file.read_bytes() for file in path.parent.iterdir())


def test_a_broken_cache_warns_once_and_the_calls_go_on(path, caplog):
    path.write_text("my notes")
    model = CachedModel(ScriptedModel("a", "b"), path)
    assert [model.generate(ASK).content for _ in range(2)] == ["a", "b"]
    assert [str(path) in record.message for record in caplog.records] == [True]
    assert path.read_text() == "my notes"


def test_it_can_be_sent_to_another_process(path):
    model = CachedModel(Streaming(), path)
    list(model.generate_stream(ASK))
    assert was_cached(next(pickle.loads(pickle.dumps(model)).generate_stream(ASK)))


def test_seeds_and_inner_models_that_a_model_was_built_with_do_not_share_replies(path):
    class Custom(Model):
        def __init__(self, top_k):
            super().__init__()
            self.top_k = top_k

        def generate(self, messages, **options):
            return message("assistant", str(self.top_k))

    def seeded(seed):
        return lambda messages: str(seed)

    def asking(inner):
        return lambda messages: inner.generate(messages)

    def models():
        return [seeded(1), seeded(2), Custom(3), Custom(4), asking(Custom(5)), asking(Custom(6))]

    assert [CachedModel(each, path).generate(ASK).content for each in models()] == list("123456")
    assert all(was_cached(CachedModel(each, path).generate(ASK)) for each in models())


def test_a_locked_cache_is_waited_for_only_once(path, monkeypatch):
    model = CachedModel(ScriptedModel("a"), path)
    CachedModel(ScriptedModel("b", model_id="other"), path).generate(ASK)
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    monkeypatch.setattr("reflexion_agent.support.database.time", clock)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert [model.generate(ASK).content for _ in range(3)] == ["a", "a", "a"]
    assert 5 <= sum(pauses) < 6


@pytest.mark.parametrize("unusable", ["", None, "<think>Hmm.</think>", cut_off("Ye"), "Lorem ipsum."])
def test_a_judges_unusable_reply_is_not_kept(path, unusable):
    def stop_reason(*replies):
        judge = CachedModel(ScriptedModel(*replies), path)
        return make_agent(answer("Hi."), success_criteria="It is kind.", judge_model=judge).run("Go.").stop_reason

    assert [stop_reason(unusable), stop_reason("Yes"), stop_reason("No")] == ["unjudged", "passed", "passed"]


def test_a_reply_that_reached_the_callers_own_limit_is_kept(path):
    for reply in (cut_off("Yes"), "No"):
        assert CachedModel(ScriptedModel(reply), path).generate(ASK, max_tokens=1).content == "Yes"


def test_a_new_cache_is_private_to_its_owner(path):
    CachedModel(ScriptedModel("a"), path).generate(ASK)
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}


def test_a_cache_inside_a_users_own_model_keeps_the_trials_apart(path):
    def answers(*replies):
        cached = CachedModel(ScriptedModel(*map(answer, replies)), path)
        agent = make_agent("unused", evaluators=[lambda _: False], strategy="retry", max_trials=2)
        agent.model = as_model(lambda messages: cached.generate(messages))
        return [trial["answer"] for _ in range(2) for trial in agent.run("Go.")["history"]]

    assert answers("a", "b", "c") == answers("d") == list("abab")
