import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from smolagents import ChatMessageStreamDelta, Model

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.reliable import ATTEMPTS, ReliableModel
from reflexion_agent.testing import ScriptedModel

NOW = 1_800_000_000


class HttpError(Exception):
    def __init__(self, status_code, text="no", **headers):
        super().__init__(text)
        self.status_code = status_code
        self.response = SimpleNamespace(headers={name.replace("_", "-"): value for name, value in headers.items()})


def watch(model, role="actor"):
    notices, waits = [], []
    return ReliableModel(model, role=role, notify=notices.append, pause=waits.append), notices, waits


@pytest.mark.parametrize("error", [HttpError(429), HttpError(502), TimeoutError(), ConnectionResetError()])
def test_a_passing_fault_gets_a_few_short_announced_retries(error):
    scripted = ScriptedModel(error)
    model, notices, waits = watch(scripted)
    with pytest.raises(ModelError, match=f"scripted failed after {ATTEMPTS} attempts") as raised:
        model.generate([])
    assert (len(scripted.calls), len(notices)) == (ATTEMPTS, ATTEMPTS - 1)
    assert waits == sorted(waits)
    assert 7 <= sum(waits) < 9
    assert raised.value.__cause__ is error


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (HttpError(401), "api_key="),
        (HttpError(404), "retired"),
        (HttpError(400, "1142900 tokens is over the rate limit of the context"), "request was refused"),
        (HttpError(400, "context_length_exceeded"), "context window"),
        (HttpError(429, "insufficient_quota"), "billing"),
        (HttpError(429, Retry_After="3600"), "asks for a wait of 3600 s"),
        (ValueError("see line 429"), "ValueError: see line 429"),
        (42, "not int"),
    ],
)
def test_a_lasting_fault_fails_at_once(error, words):
    calls = []

    def function(messages):
        calls.append(messages)
        if isinstance(error, Exception):
            raise error
        return error

    with pytest.raises(ModelError, match=words):
        watch(as_model(function))[0].generate([])
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("make_error", "least", "most"),
    [
        (lambda: HttpError(429, Retry_After="0"), 0, 0),
        (lambda: HttpError(429, Retry_After="9", retry_after_ms="2500"), 2.5, 2.5),
        (lambda: HttpError(503, Retry_After=formatdate(NOW + 50, usegmt=True)), 50, 50),
        (lambda: HttpError(503, Retry_After=formatdate(0, usegmt=True)), 0, 0),
        (lambda: HttpError(429, '{"retryDelay": "12s"}'), 12, 12),
        *((lambda junk=junk: HttpError(429, Retry_After=junk), 1, 1.25) for junk in ("soon", "nan", "inf", "-4", "")),
    ],
)
def test_the_wait_is_the_one_asked_for(make_error, least, most, monkeypatch):
    monkeypatch.setattr("reflexion_agent.models.failures.time", SimpleNamespace(time=lambda: NOW))
    model, _, waits = watch(ScriptedModel(make_error(), "hi"))
    assert model.generate([]).content == "hi"
    assert least <= waits[0] <= most


@pytest.mark.parametrize("error", [RunStopped("budget", "spent"), ModelError("timed out"), KeyboardInterrupt()])
def test_our_own_errors_and_interrupts_pass_untouched(error):
    model, _, waits = watch(ScriptedModel(error))
    with pytest.raises(type(error)) as raised:
        model.generate([])
    assert raised.value is error
    assert waits == []


def test_a_pause_can_stop_the_run():
    def pause(seconds):
        raise RunStopped("interrupted", "stopped")

    scripted = ScriptedModel(HttpError(429))
    with pytest.raises(RunStopped):
        ReliableModel(scripted, role="actor", notify=print, pause=pause).generate([])
    assert len(scripted.calls) == 1


def test_keys_in_headers_stay_out_of_the_message_and_the_traceback():
    key = "gateway-" + "91c4e07d"
    scripted = ScriptedModel(HttpError(401, f"{key} is wrong\x1b[2J"))
    scripted.kwargs = {"extra_headers": {"Authorization": f"Bearer {key}"}}
    with pytest.raises(ModelError, match=r"\[redacted\] is wrong") as raised:
        watch(scripted)[0].generate([])
    printed = "".join(traceback.format_exception(raised.value))
    assert key not in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize("adapt", [as_model, lambda function: SimpleNamespace(generate=function)])
def test_sampling_that_a_signature_cannot_take_is_dropped_with_one_notice(adapt):
    model, notices, _ = watch(adapt(lambda messages: "a END b"))
    replies = [model.generate([], stop_sequences=["END"], response_format=None, temperature=1) for _ in range(2)]
    assert [reply.content for reply in replies] == ["a ", "a "]
    assert len(notices) == 1
    assert "temperature" in notices[0]


def test_threads_that_are_refused_together_all_go_on():
    together = threading.Barrier(4)

    def function(messages, temperature=None):
        if temperature is not None:
            together.wait(120)
            raise HttpError(400, "temperature is not supported")
        return "hi"

    model, notices, _ = watch(as_model(function))
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: model.generate([], temperature=1).content, range(4)))
    assert (replies, len(notices)) == (["hi"] * 4, 1)


def test_a_refusal_that_dropping_does_not_cure_ends():
    scripted = ScriptedModel(HttpError(400, "temperature is not supported"))
    with pytest.raises(ModelError, match="refused"):
        watch(scripted)[0].generate([], temperature=1)
    assert scripted.options == [{"temperature": 1}, {}]


def test_only_small_limits_are_lifted_and_a_model_with_none_is_not_copied():
    called = []

    class Own(Model):
        def generate(self, messages):
            called.append(self)
            return "hi"

    own = Own(max_tokens=20_000, max_completion_tokens=10, response_format={"type": "json_object"}, top_k=3)
    for role in ("reflector", "actor"):
        watch(own, role)[0].generate([])
    assert called[0].kwargs == {"max_tokens": 20_000, "top_k": 3}
    assert called[1] is own and len(own.kwargs) == 4


def test_a_stream_that_breaks_midway_is_not_started_again():
    class Breaking(Model):
        def generate_stream(self, messages, **options):
            yield ChatMessageStreamDelta(content="a")
            raise ConnectionResetError

    model, _, waits = watch(Breaking())
    stream = model.generate_stream([])
    assert next(stream).content == "a"
    with pytest.raises(ModelError, match="in the middle of a reply"):
        next(stream)
    assert waits == []


def test_closing_a_stream_closes_the_models_own():
    closed = []

    class Endless(Model):
        def generate_stream(self, messages, **options):
            try:
                while True:
                    yield ChatMessageStreamDelta(content="a")
            finally:
                closed.append(True)

    stream = watch(Endless())[0].generate_stream([])
    next(stream)
    stream.close()
    assert closed
