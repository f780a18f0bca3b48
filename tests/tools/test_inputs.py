import sqlite3
from collections import Counter, deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from reflexion_agent import Reflexion
from reflexion_agent.testing import code
from reflexion_agent.tools import read_only
from tests.helpers import make_agent, never


@dataclass
class Order:
    price: float
    database: object = None


def discount(order):
    order.price *= 0.9


def twice(actor, strategy="retry", **inputs):
    loop = Reflexion(actor, evaluators=[never], strategy=strategy, max_trials=2)
    return [entry["answer"] for entry in loop.run("Go.", additional_args=inputs).history]


def test_trial_2_sums_the_whole_table():
    table = pd.DataFrame({"n": [1, 2, 3]})
    replies = code("table['m'] = 0\ntable.pop('n')\nfinal_answer(0)"), code("final_answer(int(table['n'].sum()))")
    agent = make_agent(*replies, evaluators=[lambda total: total > 0])
    assert agent.run("Sum.", additional_args={"table": table}).output == 6
    assert table.to_dict("list") == {"n": [1, 2, 3]}


@pytest.mark.parametrize(
    ("value", "spoil"),
    [
        ([1, [2]], lambda value: value[1].append(3)),
        ({"a": ({"b": {1}},)}, lambda value: value["a"][0].pop("b").clear()),
        (Counter("aab"), lambda value: value.update("a")),
        (deque([1, 2], maxlen=2), lambda value: value.append(3)),
        (bytearray(b"ab"), lambda value: value.reverse()),
        (np.arange(4), lambda value: value.fill(0)),
        (pd.Series([1, 2], name="n"), lambda value: value.pop(0)),
        ([pd.DataFrame({"n": [1, 2]})], lambda value: value[0].insert(0, "m", 0)),
        (Order(100.0), discount),
        (SimpleNamespace(price=100), discount),
    ],
    ids=["list", "nested", "counter", "deque", "bytes", "array", "series", "table in a list", "dataclass", "object"],
)
def test_each_trial_gets_its_own_copy(value, spoil):
    before = repr(value)

    def actor(task, guidance, given):
        seen = repr(given)
        spoil(given)
        return seen

    assert twice(actor, given=value) == [before, before]
    assert repr(value) == before


def test_an_answer_that_is_an_input_keeps_its_trials_state():
    def actor(task, guidance, table):
        table["n"] += 1
        return table

    first, second = twice(actor, table=pd.DataFrame({"n": [1]}))
    assert first["n"].tolist() == second["n"].tolist() == [2]


def test_connections_are_left_alone_and_a_list_may_hold_itself():
    connection, ring = sqlite3.connect(":memory:"), []
    connection.execute("CREATE TABLE t (n)")
    ring.append(ring)

    def actor(task, guidance, database, ring):
        database.execute("INSERT INTO t VALUES (1)")
        return database.execute("SELECT count(*) FROM t").fetchone()[0]

    assert twice(actor, database=connection, ring=ring) == [1, 2]


def test_a_continued_trial_keeps_the_changes():
    assert twice(lambda task, guidance, rows: rows.pop(), "continue", rows=[1, 2]) == [2, 1]


def test_what_the_caller_writes_during_a_run_stays_and_no_trial_sees_it():
    jobs = [1]

    def actor(task, guidance, queue):
        jobs.append("from another thread")
        return list(queue)

    assert twice(actor, queue=jobs) == [[1], [1]]
    assert jobs == [1, "from another thread", "from another thread"]


def test_data_is_copied_round_a_connection_or_a_function_that_it_holds():
    connection, seen = sqlite3.connect(":memory:"), []

    def actor(task, guidance, order, hooks):
        discount(order)
        hooks["note"](order.database)
        return order.price

    assert twice(actor, order=Order(100, connection), hooks={"note": read_only(seen.append)}) == [90, 90]
    assert seen == [connection, connection]


def test_evaluators_see_the_trials_copy():
    loop = Reflexion(lambda *_, rows: rows.sort(), evaluators=[lambda _, context: context.inputs["rows"] == [1, 2]])
    loop.max_trials = 1
    assert loop.run("Sort.", additional_args={"rows": [2, 1]}).success


def test_what_can_be_read_only_once_is_whole_in_each_trial(tmp_path):
    (tmp_path / "rows").write_text("1\n2\n")
    with (tmp_path / "rows").open() as file:
        for rows in (file, (row for row in "12"), map(str, [1, 2])):
            assert twice(lambda task, guidance, rows: sum(map(int, rows)), rows=rows) == [3, 3]
