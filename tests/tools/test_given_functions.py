"""Plain functions that reach the actor as inputs, and not as tools."""

import math
import operator
import re
import sqlite3
from collections import OrderedDict, defaultdict, namedtuple
from functools import cache, partial
from types import SimpleNamespace

import pytest

from reflexion_agent import Reflexion
from reflexion_agent.testing import code
from reflexion_agent.tools import deferred, once, read_only
from reflexion_agent.tools.purity import only_computes
from tests.helpers import is_right, make_agent, never
from tests.tools.test_holding import trial

VAT = 0.2
LOG = []
COUNT = 0
PRICES = {"tea": 3}
STOCK = {"tea": [1]}
SEEN = {"tea"}


def run_with(function, way, *replies, **options):
    executor = {"additional_functions": {"pay": function} if way == "additional_functions" else {}}
    agent = make_agent(*replies, executor_kwargs=executor, **{"evaluators": [never], "max_trials": 2} | options)
    agent.state.update({"pay": function} if way == "state" else {})
    return agent.run("Pay.", additional_args={"pay": function} if way == "additional_args" else None)


every_way = pytest.mark.parametrize("way", ["additional_args", "additional_functions", "state"])


@every_way
@pytest.mark.parametrize("strategy", ["retry", "continue"])
@pytest.mark.parametrize("form", [lambda f: f, lambda f: lambda order: f(order), partial])
def test_a_function_has_its_effect_once(done, way, strategy, form):
    result = run_with(form(done.append), way, trial("pay(7)", "x"), strategy=strategy)
    assert done == [7] and [each["name"] for each in result.effects] == ["pay"]
    assert "has been called already" in result.history[1]["tool_calls"][0]["error"]


@every_way
def test_the_actor_can_insist(done, way):
    run_with(done.append, way, trial("list(map(pay, [7]))", "x"), trial("pay(8, again=True)", "x"))
    assert done == [7, 8]


@every_way
@pytest.mark.parametrize(("wrap", "made"), [(read_only, [7, 7]), (once, [7]), (deferred, [7])])
def test_it_can_be_declared(done, way, wrap, made):
    replies = code("pay(7)\nfinal_answer('wrong')"), code("pay(7)\nfinal_answer('right')")
    assert run_with(wrap(done.append), way, *replies, evaluators=[is_right]).trials == 2
    assert done == made


@every_way
def test_a_helper_that_only_computes_needs_no_declaration(way):
    result = run_with(lambda net: round(net * (1 + VAT)), way, code("final_answer(pay(100))"))
    assert ([each["answer"] for each in result.history], result.effects) == ([120, 120], [])


def test_a_function_is_held_inside_other_data(done):
    agent = make_agent(trial("shop['hooks'][0](7)", "x"), evaluators=[never], max_trials=2)
    agent.run("Pay.", additional_args={"shop": (shop := {"hooks": [done.append]})})
    assert done == [7] and shop == {"hooks": [done.append]}
    assert ["again=True" in prompt for prompt in agent.model.prompts] == [False, True]


@pytest.mark.parametrize(
    ("holder", "call"),
    [
        (OrderedDict, "shop['pay'](7)"),
        (partial(defaultdict, list), "shop['pay'](7)"),
        (namedtuple("Shop", "pay"), "shop.pay(7)"),
        (SimpleNamespace, "shop.pay(7)"),
        (lambda pay: {pay}, "list(shop)[0](7)"),
    ],
)
def test_a_function_is_held_in_any_standard_container(done, holder, call):
    agent = make_agent(trial(call, "x"), evaluators=[never], max_trials=2)
    agent.run("Pay.", additional_args={"shop": holder(pay=lambda order: done.append(order))})
    assert done == [7]


@every_way
def test_a_helper_may_read_a_table(way):
    result = run_with(bill, way, code("final_answer(pay(['tea', 'tea']))"))
    assert ([each["answer"] for each in result.history], result.effects) == ([6, 6], [])


def test_a_function_that_can_be_handed_a_connection_is_held():
    (database := sqlite3.connect(":memory:", check_same_thread=False)).execute("CREATE TABLE t (n)")
    inputs = {"database": database, "add": lambda database: database.execute("INSERT INTO t VALUES (1)")}
    make_agent(trial("add(database)", "x"), evaluators=[never], max_trials=2).run("Add.", additional_args=inputs)
    assert database.execute("SELECT count(*) FROM t").fetchone() == (1,)


def test_what_the_code_defines_or_imports_is_never_held():
    action = "import time\nnow = time.time\nboth = lambda: [now(), now()]"
    replies = code(f"{action}\nfinal_answer(0)"), code("final_answer(len(both()))")
    result = make_agent(*replies, evaluators=[never], strategy="continue", max_trials=3).run("Go.")
    assert ([each["answer"] for each in result.history], result.effects) == ([0, 2, 2], [])


def test_a_function_actors_input_is_held_and_the_user_is_told_what_to_declare(done, caplog):
    loop = Reflexion(lambda task, guidance, pay: pay(7), evaluators=[never], strategy="retry")
    loop.run("Pay.", additional_args={"pay": done.append})
    assert done == [7] and caplog.text.count("read_only(pay)") == 1


def slug(text, separator="-"):
    import string

    return separator.join(re.sub(r"\W", "", word) for word in string.capwords(text).split())


def factorial(n):
    return n * factorial(n - 1) if n else 1


def bill(items):
    total = 0
    for item in items:
        total += PRICES[item]
    return total


def reprice(item, prices=PRICES):
    prices[item] = 0


def restock(item):
    shelf = STOCK[item]
    shelf += [1]


def note(row):
    note.rows.append(row)


note.rows = []


def count():
    global COUNT
    COUNT += 1


def remove(path):
    import shutil

    shutil.rmtree(path)


def counter():
    n = 0

    def step():
        nonlocal n
        n += 1

    return step


@pytest.mark.parametrize(
    "function",
    [
        slug,
        factorial,
        sorted,
        math.sqrt,
        partial(slug, separator="_"),
        cache(factorial),
        lambda item: PRICES.get(item) in SEEN,
    ],
)
def test_these_only_compute(function):
    assert only_computes(function)


@pytest.mark.parametrize(
    "function",
    [
        *(count, remove, counter(), open, print, LOG.append, partial(slug, LOG)),
        lambda rows: [LOG.append(row) for row in rows],
        lambda row, log=LOG: log.append(row),
        lambda path: open(path, "w"),  # noqa: PTH123, SIM115
        *(reprice, restock, note, cache(count), partial(operator.setitem, PRICES)),
        lambda item: STOCK[item].append(1),
        lambda item: SEEN.add(item),
        lambda item: reprice(item, PRICES),
        lambda: count(),
        lambda: SimpleNamespace(),
    ],
)
def test_these_may_have_effects(function):
    assert not only_computes(function)
