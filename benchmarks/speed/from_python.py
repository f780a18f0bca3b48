"""Each feature through Python. A function prepares an input of a given size, and returns the work."""

import asyncio
import copy
import json
import multiprocessing
import random
import sqlite3
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from smolagents import ChatMessage, MessageRole, tool

from benchmarks.speed import inputs
from benchmarks.speed.measuring import Feature, Work, expect
from reflexion_agent import CachedModel, Reflexion, ReflexionAgent
from reflexion_agent.core.events import Event
from reflexion_agent.evaluators import Agreement, Command, Criteria, Critic, Grounded, Panel, PythonTests, Schema
from reflexion_agent.store import LessonStore, RunStore, lesson_tables
from reflexion_agent.support.database import Database
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import checked, deferred, read_only, reused

FEATURES: list[Feature] = []


def feature(title: str, usual: int, unit: str) -> Callable[[Callable[[int], Work]], None]:
    return lambda setup: FEATURES.append(Feature(title, setup, usual, unit))


def passing(actor: Callable[[str, str], object], **settings: object) -> Work:
    loop = Reflexion(actor, strategy="feedback", **settings)
    return lambda: expect(loop.run("Try.").success)


@feature("an agent that reflects", 5, "trials")
def trials(size: int) -> Work:
    agent = inputs.failing_agent(size)
    return lambda: expect(agent.run("Try.").trials == size)


@feature("an agent that reflects, with a store", 5, "trials")
def stored_trials(size: int) -> Work:
    agent = inputs.failing_agent(size, store="runs.db")
    return lambda: expect(agent.run("Try.").trials == size)


@feature("one long attempt", 10, "steps")
def steps(size: int) -> Work:
    model = ScriptedModel(*(code(f"print({inputs.essay(1_000)!r})") for _ in range(size)), answer("Done."))
    agent = ReflexionAgent([], model, success_criteria="At most 2 words.", max_steps=size + 1, verbosity_level=-1)
    return lambda: expect(agent.run("Read.").success)


@feature("building agents", 5, "agents")
def building(size: int) -> Work:
    return lambda: [inputs.agent() for _ in range(size)]


@feature("`arun` round a function", 50, "runs at once")
def concurrent(size: int) -> Work:
    async def actor(task: str, guidance: str) -> str:
        await asyncio.sleep(0.5)
        return task

    async def run_all() -> None:
        loop = Reflexion(actor, success_criteria="At most 3 words", strategy="feedback")
        expect(all(result.success for result in await asyncio.gather(*(loop.arun(f"Task {n}") for n in range(size)))))

    return lambda: asyncio.run(run_all())


@feature("`map` with a store", 50, "tasks")
def mapping(size: int) -> Work:
    loop = Reflexion(lambda task, _: task, success_criteria="At most 3 words", strategy="feedback", store="runs.db")
    return lambda: expect(all(result.success for result in loop.map([f"Task {n}" for n in range(size)])))


@tool
def note(number: int) -> str:
    """Notes a number.

    Args:
        number: The number.
    """
    return "Noted."


@feature("saving an agent and loading it", 3, "tools")
def saving(size: int) -> Work:
    model, tools = ScriptedModel("Yes."), [copy.copy(note) for _ in range(size)]
    for number, each in enumerate(tools):
        each.name = f"note_{number}"
    agent = ReflexionAgent(tools, model, success_criteria=inputs.rules(size), verbosity_level=-1)

    def work() -> None:
        agent.save("saved")
        expect(len(ReflexionAgent.from_folder("saved", model=model).success_criteria) == size)

    return work


@feature("reading criteria", 10, "criteria")
def reading_criteria(size: int) -> Work:
    word = inputs.essay(1).split()[1]
    items = [f'{rule[:-1]} and does not mention "{word}".' for rule in inputs.rules(size)]
    return lambda: Criteria(items)


@feature("ten rules", 5_000, "characters")
def rules(size: int) -> Work:
    text = inputs.essay(size)
    return passing(lambda *_: text, success_criteria=inputs.rules(10))


@feature("asking a judge and reading its reply", 10, "criteria")
def judge(size: int) -> Work:
    text, items = inputs.essay(500 * size), [f"It explains topic {n} clearly." for n in range(size)]
    return passing(lambda *_: text, success_criteria=items, judge_model=ScriptedModel(inputs.approve))


@feature("a panel of critics", 3, "critics")
def panel(size: int) -> Work:
    text, model = inputs.essay(5_000), ScriptedModel('{"score": 0.9, "issues": [], "feedback": "Good."}')
    critics = [Critic(f"It convinces reader {n}.", model=model, name=f"Reader {n}") for n in range(size)]
    return passing(lambda *_: text, evaluators=[Panel(critics)])


@feature("agreement", 3, "votes")
def agreement(size: int) -> Work:
    return passing(lambda *_: 18, evaluators=[Agreement(max(size, 2))], max_trials=size + 1)


class Line(BaseModel):
    name: str
    amount: float


class Bill(BaseModel):
    lines: list[Line]


def bill(lines: int) -> str:
    data = {"lines": [{"name": inputs.WORDS[n], "amount": n + 0.5} for n in range(lines)]}
    return f"Here it is:\n```json\n{json.dumps(data)}\n```"


@feature("a pydantic schema", 200, "records")
def pydantic_schema(size: int) -> Work:
    text = bill(size)
    return passing(lambda *_: text, evaluators=[Schema(Bill)])


@feature("a JSON Schema", 200, "records")
def json_schema(size: int) -> Work:
    text = bill(size)
    return passing(lambda *_: text, evaluators=[Schema(Bill.model_json_schema())])


@feature("grounding", 10, "sources")
def grounding(size: int) -> Work:
    pages = [f"{inputs.essay(5_000)} https://example.com/page/{n}" for n in range(size)]
    fetch = read_only(pages.__getitem__)

    def actor(task: str, guidance: str) -> str:
        quoted = (fetch(n).split("\n\n")[1].split(".")[0] for n in range(size))
        return "\n\n".join(f'"{words}", says https://example.com/page/{n}' for n, words in enumerate(quoted))

    return passing(actor, evaluators=[Grounded(min_sources=1)])


@feature("Python tests", 10, "assertions")
def python_tests(size: int) -> Work:
    tests = PythonTests([f"assert double({n}) == {2 * n}" for n in range(size)])
    return passing(lambda *_: "def double(n): return n * 2", evaluators=[tests])


@feature("a command that runs pytest", 50, "tests")
def command(size: int) -> Work:
    Path("work").mkdir()
    Path("work/test_all.py").write_text("".join(f"def test_{n}(): assert {n} >= 0\n" for n in range(size)))
    pytest = Command(f"{sys.executable} -m pytest --disable-plugin-autoload")
    return passing(lambda *_: "Done.", evaluators=[pytest], workspace="work")


@feature("an agent's tool calls, in two trials", 100, "calls")
def tool_calls(size: int) -> Work:
    calls = f"for n in range({size}): note(n{{}})"
    model = ScriptedModel(code(calls.format("")), answer("a b c"), code(calls.format(", again=True")), answer("a b"))
    agent = ReflexionAgent([note], model, success_criteria="At most 2 words.", strategy="feedback", verbosity_level=-1)
    return lambda: expect(len(agent.run("Take notes.").effects) == 2 * size)


@feature("`reused`, `checked` and `deferred`, in two trials", 100, "calls of each")
def wrappers(size: int) -> Work:
    outbox = []

    def look_up(number: int) -> str:
        return f"Order {number} is paid."

    def send(body: str) -> None:
        outbox.append(body)

    find, mail = reused(look_up), checked(deferred(send), body="At most 9 words.")

    def actor(task: str, guidance: str) -> str:
        for number in range(size):
            mail(find(number))
        return "Sent." if "Not met" in guidance else "All of them are sent."

    run = passing(actor, success_criteria="At most 2 words.")
    return lambda: (run(), expect(len(outbox) == size))


@feature("a workspace's snapshot and rollback", 500, "files")
def workspace(size: int) -> Work:
    files = [Path("work", f"module{n // 20}", f"file{n}.py") for n in range(size)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(random.randbytes(512).hex())

    def edit(task: str, guidance: str) -> str:
        untouched = files[0].read_text() != "edited"
        for file in files[:10]:
            file.write_text("edited")
        return "Done." if untouched and "Not met" in guidance else "It is done now."

    return passing(edit, success_criteria="At most 2 words.", workspace="work")


@feature("opening a store, listing 20 runs and counting all", 10_000, "runs")
def listing(size: int) -> Work:
    """The runs are copies of one, made in SQL, without their events."""
    inputs.stored_runs(1).close()
    with closing(sqlite3.connect("runs.db")) as connection, connection:
        connection.execute(
            "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?) "
            "INSERT INTO runs SELECT n, 'copy ' || n, started_at, identity, settings, task, model, strategy, "
            "stop_reason, trials, score, calls, tokens, dollars, seconds FROM copies, runs",
            [size],
        )
    store = RunStore("runs.db")
    return lambda: expect(store.runs() and store.overview().runs == size)


def write_runs(events: list[Event], run_ids: list[str]) -> None:
    store = RunStore("runs.db")
    for run_id in run_ids:
        with closing(store.open(started := replace(events[0], run_id=run_id))) as journal:
            for event in (started, *events[1:]):
                journal.append(event)


@feature("8 processes that write to one store", 10, "runs each")
def sharing(size: int) -> Work:
    events = inputs.stored_runs(1).events("0")
    shares = [[f"{worker}-{number}" for number in range(size)] for worker in range(8)]

    def work() -> None:
        with ProcessPoolExecutor(8, multiprocessing.get_context("fork")) as pool:
            list(pool.map(partial(write_runs, events), shares))
        store = RunStore("runs.db")
        expect(all(store.events(run_id)[1:] == events[1:] for share in shares for run_id in share))

    return work


@feature("replaying a stored run", 5, "trials")
def replaying(size: int) -> Work:
    agent = inputs.failing_agent(size, store=inputs.stored_run(size))
    return lambda: expect(agent.run("Try.", run_id="long").trials == size)


@feature("reopening a stored run for one more trial", 5, "trials")
def reopening(size: int) -> Work:
    agent = inputs.failing_agent(size, store=inputs.stored_run(size))
    return lambda: expect(agent.reopen("long", more_trials=1).trials == size + 1)


def stored_lessons(size: int) -> str:
    """`lessons.db`, and one of the tasks in it."""
    dice = random.Random(0)
    with Database("lessons.db", "lessons", lesson_tables.MIGRATIONS).write() as connection:
        for number in range(size):
            lesson, task = lesson_tables.add_lesson(connection, inputs.sentence(dice), 2), inputs.sentence(dice)
            lesson_tables.add_source(connection, lesson, task, str(number))
    return task


@feature("a run that recalls and keeps lessons", 300, "stored lessons")
def lessons(size: int) -> Work:
    task, agent = stored_lessons(size), inputs.agent(lessons="lessons.db")
    expect(LessonStore("lessons.db").recall(task))
    return lambda: expect(agent.run(task).success)


@feature("the reply cache, writing and then reading", 50, "replies")
def cache(size: int) -> Work:
    model, text = ScriptedModel("Yes."), inputs.essay(10_000)

    def work() -> None:
        for cached in (CachedModel(model, "cache.db"), CachedModel(model, "cache.db")):
            for number in range(size):
                cached.generate([ChatMessage(MessageRole.USER, f"{text} {number}")])
        expect(len(model.calls) == size)

    return work
