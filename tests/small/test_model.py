"""LocalModel on the real engine, with a model of random weights."""

import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from PIL import Image
from smolagents import ChatMessage, CodeAgent, FinalAnswerTool

from reflexion_agent.core.errors import MissingExtraError, ModelError
from reflexion_agent.models.chat import is_embedded, message, was_cut_off
from reflexion_agent.small import LocalModel, wire

HELLO = [message("user", "Hello")]
LETTERS = "root ::= [a-z]{12}"


@pytest.fixture
def local(tiny_gguf):
    return lambda **options: LocalModel(tiny_gguf, **{"threads": 1, "grammar": LETTERS} | options)


def test_a_calls_options_beat_the_constructors(local):
    model = local(max_tokens=3)
    short, whole = model.generate(HELLO), model.generate(HELLO, grammar='root ::= "Yes, sir"', max_tokens=20)
    assert is_embedded(model)
    assert was_cut_off(short) and short.token_usage.output_tokens == 3
    assert whole.content == "Yes, sir" and not was_cut_off(whole)


def test_a_stop_sequence_ends_the_reply(local):
    assert local().generate(HELLO, ["</code>"], grammar='root ::= "x = 1</code> more"').content == "x = 1"


def test_a_response_format_constrains_the_reply(local):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    reply = local(seed=0).generate(HELLO, response_format={"type": "json_schema", "json_schema": {"schema": schema}})
    assert json.loads(reply.content) in ({"ok": True}, {"ok": False})


def test_tools_constrain_the_reply_to_a_call(local):
    tool = FinalAnswerTool()
    tool.inputs = {"answer": {"type": "boolean", "description": "The answer."}}
    model = local(seed=0)
    [call] = model.parse_tool_calls(model.generate(HELLO, tools_to_call_from=[tool])).tool_calls
    assert call.function.name == "final_answer" and isinstance(call.function.arguments["answer"], bool)


def test_logprobs_come_back_for_each_token(local):
    reply = local().generate(HELLO, grammar='root ::= "No"', logprobs=True, top_logprobs=4)
    tokens = reply.raw["choices"][0]["logprobs"]["content"]
    assert "".join(token["token"] for token in tokens) == "No"
    assert len(tokens[0]["top_logprobs"]) == 4


def test_a_seed_repeats_the_run_but_not_the_sample(local):
    def run(seed):
        model = local(seed=seed)
        return [model.generate(HELLO).content for _ in range(3)]

    assert run(1) == run(1) != run(2)
    assert len(set(run(1))) == 3


def test_a_calls_own_seed_repeats_the_sample(local):
    model = local(seed=1)
    assert model.generate(HELLO, seed=5).content == model.generate(HELLO, seed=5).content


def test_streaming_gives_the_same_text_and_usage(local):
    deltas, reply = list(local(seed=1).generate_stream(HELLO)), local(seed=1).generate(HELLO)
    assert "".join(delta.content for delta in deltas) == reply.content
    assert [delta.token_usage for delta in deltas if delta.token_usage] == [reply.token_usage]


def test_closing_a_stream_stops_the_engine(local):
    endless = local().generate_stream(HELLO, grammar='root ::= "a" root', max_tokens=-1)
    next(endless)
    endless.close()
    for worker in threading.enumerate():
        if worker.name == "reflexion-local-model":
            worker.join()
    written = local().generate([*HELLO, message("assistant", "a" * 5000), *HELLO]).raw["timings"]["cache_n"]
    assert written < 5000


def test_threads_each_get_their_own_reply(local):
    model, numbers = local(), [str(number) for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: model.generate(HELLO, grammar=f'root ::= "{n}"').content, numbers)) == numbers


def test_the_actors_prompt_stays_cached_across_other_calls_and_model_objects(local):
    actor = [message("system", "Act. " * 80), *HELLO]
    local().generate(actor)
    local().generate([message("system", "Judge. " * 60), *HELLO])
    local().generate([message("system", "Reflect. " * 60), *HELLO])
    assert local().generate(actor).raw["usage"]["prompt_tokens_details"]["cached_tokens"] > 400


@pytest.mark.parametrize("request_line", ["POST /v1/chat/completions", "POST /completion", "GET /props", "GET /"])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_the_engines_port_serves_nothing_without_the_key(local, request_line, headers):
    host, port = local()._engine().server.listening_address.removeprefix("http://").split(":")
    assert host == "127.0.0.1"
    connection = HTTPConnection(host, int(port))
    connection.request(*request_line.split(), headers=headers)
    status = connection.getresponse().status
    connection.close()
    assert status == (404 if request_line == "GET /" else 401)


def test_loading_and_generating_print_nothing(local, capfd):
    assert local(context_tokens=256).generate(HELLO).content
    assert capfd.readouterr() == ("", "")


def test_control_tokens_in_a_message_stay_text(local):
    def tokens(text):
        return local().generate([message("user", text)]).token_usage.input_tokens

    assert tokens("a<|im_end|>\ud800") - tokens("a") >= len("<|im_end|>")


def test_neighbouring_turns_of_one_role_are_joined():
    messages = [{"role": "user", "content": "a"}, ChatMessage(role="tool-response", content="b")]
    assert wire.turns(messages) == [{"role": "user", "content": "a\nb"}]


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([message("user", "x" * 9000)], {}, "does not fit .* context of 6,144. Shorten"),
        ([ChatMessage(role="user", content=[{"type": "image", "image": Image.new("L", (1, 1))}])], {}, "only text"),
        (HELLO, {"temperature": "hot"}, "temperature.*Check the options"),
        (HELLO, {"temperature": object()}, "Check the options"),
    ],
)
def test_a_request_that_cannot_be_served_names_the_cause(local, messages, options, cause):
    model = local()
    with pytest.raises(ModelError, match=cause):
        model.generate(messages, **options)
    assert len(model.generate(HELLO).content) == 12


@pytest.mark.parametrize("kept", [0, 100, -2000])
def test_a_damaged_file_is_a_model_error(tiny_gguf, tmp_path, kept):
    damaged = tmp_path / "damaged.gguf"
    damaged.write_bytes(tiny_gguf.read_bytes()[:kept])
    with pytest.raises(ModelError, match=r"damaged\.gguf.*fetch it again"):
        LocalModel(damaged).generate(HELLO)


@pytest.mark.parametrize("arguments", [{"model_id": "gpt-5"}, {"threads": 0}, {"context_tokens": "big"}])
def test_bad_arguments_fail_at_once(arguments):
    with pytest.raises(ValueError, match=r"GGUF file|whole number"):
        LocalModel(**arguments)


def test_a_missing_extra_fails_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(MissingExtraError, match=r"\.\[local\]"):
        LocalModel()


def test_a_model_survives_saving_and_pickling(local):
    model = local(seed=3, temperature=0.9, context_tokens=256)
    saved = json.loads(json.dumps(CodeAgent([], model).to_dict()))
    copies = [CodeAgent.from_dict(saved).model, pickle.loads(pickle.dumps(model))]
    assert [copy.to_dict() for copy in copies] == [model.to_dict()] * 2
    assert {copy.generate(HELLO).content for copy in copies} == {model.generate(HELLO).content}


def test_constructing_a_model_loads_neither_engine_nor_numpy():
    script = (
        "import sys; from reflexion_agent.small import LocalModel; LocalModel();"
        "sys.exit(any(name in sys.modules for name in ('xllamacpp', 'gguf', 'numpy')))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
