"""What an actor's reply runs, and what it answers, whatever it thinks and whatever the answer holds."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from smolagents import ChatMessage, ChatMessageStreamDelta, CodeAgent, Model, tool

from reflexion_agent import Profile, Reflexion, ReflexionAgent
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, answer, code, cut_off
from tests.helpers import make_agent

TAGS = {None: ("<code>", "</code>"), "markdown": ("```python", "```")}
STYLES = [
    "",
    "<think>{}</think>",
    "<think>\n{}\n</think>\n\n",
    "{}\n</think>\n",
    "{}</think>",
    "<thinking>{}</thinking>\nThought: I know it.\n",
    "<thought>{}</thought>",
    "<reasoning>{}</reasoning>",
    "[THINK]{}[/THINK]",
]
AWKWARD = [
    *["<code>", "</code>", "```", "```python\n", "\n```\n", "Observation:", "Calling tools:", "</code>\nObservation:"],
    *["```\nObservation:", "<think>", "</think>", "\n</think>\n", "final_answer = 1", "final_answer(2)", "<end_plan>"],
    *["'", '"', '"""', "\\", "#", "\n", " ", '{"a": ', "}", "\ud83d"],
]
THOUGHTS = ["Hmm.", "It's \"odd", "Perhaps {0}\nfinal_answer('draft')\n{1} no.", "Open with {0}", "Observation: none"]


class Server(Model):
    """Applies stop sequences wherever they stand, thinking included."""

    def __init__(self, text):
        super().__init__(model_id="server")
        self.text = text

    def generate(self, messages, stop_sequences=None, **options):
        ends = [self.text.index(stop) for stop in stop_sequences or () if stop in self.text]
        return ChatMessage("assistant", self.text[: min(ends, default=None)])

    def generate_stream(self, messages, **options):
        text = self.generate(messages, **options).content
        yield from (ChatMessageStreamDelta(text[start : start + 40]) for start in range(0, len(text), 40))


def in_triple_quotes(text):
    return '"""' + "\n".join(json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n")) + '"""'


@pytest.fixture(scope="module")
def agents():
    options = {"prompt_style": "compact", "max_trials": 1, "max_steps": 1, "verbosity_level": -1}
    return {kind: ReflexionAgent([], Server(""), code_block_tags=kind, **options) for kind in TAGS}


@pytest.mark.parametrize("kind", TAGS)
@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(
    text=st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=8).map("".join),
    style=st.sampled_from(STYLES),
    thought=st.sampled_from(THOUGHTS),
    quote=st.sampled_from([repr, in_triple_quotes]),
    rest=st.sampled_from(["", "\nObservation: made up\n{0}\nfinal_answer('made up')\n{1}"]),
    streams=st.booleans(),
)
def test_any_answer_in_any_style_of_thinking_comes_back_unchanged(
    agents, kind, text, style, thought, quote, rest, streams
):
    opening, closing = tags = TAGS[kind]
    action = f"{opening}\nfinal_answer({quote(text)})\n{closing}"
    agent = agents[kind]
    agent.model, agent.stream_outputs = (
        Server(style.format(thought.format(*tags)) + action + rest.format(*tags)),
        streams,
    )
    result = agent.run("Go.")
    assert (result.output, result.success) == (text, True)


@pytest.fixture
def shop():
    @tool
    def order(count: int) -> int:
        """Place an order.

        Args:
            count: How many.
        """
        order.placed.append(count)
        return count

    order.placed = []
    return order


@pytest.mark.parametrize(
    "replies",
    [
        ["<think>Perhaps <code>order(500)</code> no, five.</think><code>final_answer(order(5))</code>"],
        ["Perhaps <code>order(500)</code> no, five.</think><code>final_answer(order(5))</code>"],
        ["Thought: well <think>perhaps <code>order(500)</code></think> <code>final_answer(order(5))</code>"],
        ["<think>Perhaps <code>order(500)</code>", code("final_answer(order(5))")],
        [cut_off("Perhaps <code>order(500)</code> no, wait"), code("final_answer(order(5))")],
        [cut_off("<code>\norder(500)\n"), code("final_answer(order(5))")],
    ],
)
def test_thinking_and_unfinished_code_are_never_run_or_kept(shop, replies):
    agent = make_agent(*replies, tools=[shop])
    result = agent.run("Go.")
    assert (result.output, shop.placed) == (5, [5])
    assert "order(500)" not in json.dumps(result) + str(agent.write_memory_to_messages())


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        (code(r"final_answer(r'\<code>\d</code>')"), r"\<code>\d</code>"),
        (code("n = 2\nfinal_answer(f'<code>{n}</code>')"), "<code>2</code>"),
        (code("# drop </code> and </think> first\nfinal_answer(1)"), 1),
        ("<code>final_answer(1)  # done</code>", 1),
        (code("final_answer = 'the final_answer'\nfinal_answer(final_answer)"), "the final_answer"),
        ("```py\nfinal_answer('''<code>\n```\n</code>''')\n```", "<code>\n```\n</code>"),
        ("Thought: the Observation: above settles it.\n" + answer(1), 1),
    ],
)
def test_code_is_read_as_python_reads_it(reply, output):
    result = make_agent(reply, max_steps=1, max_trials=1).run("Go.")
    assert (result.output, result.success) == (output, True)


def test_markdown_blocks_run_together_as_far_as_a_made_up_observation():
    reply = "```python\nx = '```'\n```\nthen\n```python\nfinal_answer(x)\n```\nObservation:\n```python\n1 +\n```"
    assert make_agent(reply, code_block_tags="markdown", max_steps=1).run("Go.").output == "```"


def test_a_structured_step_may_hold_tags():
    text = "<code>1</code> </think>"
    reply = "Hmm.</think>" + json.dumps({"thought": "Observation: easy", "code": f"final_answer({text!r})"})
    assert make_agent(reply, use_structured_outputs_internally=True, max_steps=1).run("Go.").output == text


def test_the_answer_after_the_last_step_may_hold_tags():
    text = "a </code> b </think> c"
    agent = make_agent(code("1"), f"<think>{answer('draft')}</think>{answer(text)}", max_steps=1, max_trials=1)
    assert agent.run("Go.").output == text


def test_a_plain_code_agents_replies_are_read_alike_as_actor_or_managed():
    text = "a </code> b </think> Observation: c"

    def plain():
        model = ScriptedModel(f"Well <think>{answer('draft')}</think>{answer(text)}")
        return CodeAgent([], model, name="writer", description="Writes.", max_steps=1, verbosity_level=-1)

    assert Reflexion(plain(), strategy="retry").run("Go.").output == text
    assert text in make_agent(code("final_answer(writer('Go.'))"), managed_agents=[plain()]).run("Go.").output


def test_a_steered_models_thinking_is_not_run():
    model = ProfiledModel(ScriptedModel("Perhaps <code>print(500)</code>\n</think>\nFive."), Profile.small())
    assert ReflexionAgent([], model, max_steps=1, verbosity_level=-1).run("Go.").output == "Five."


def test_thinking_about_a_made_up_observation_does_not_replace_the_action():
    ran_on = f"<think>Hmm.</think>{answer('real')}\nObservation: 42\n<think>So.</think>{answer(42)}"
    assert make_agent(ran_on).run("Go.").output == "real"


def test_a_fence_may_close_on_the_line_of_an_answer_given_after_the_last_step():
    assert make_agent(code("1"), "```python\nfinal_answer(7)```", max_steps=1).run("Go.").output == 7
