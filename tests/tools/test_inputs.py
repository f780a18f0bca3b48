import sqlite3
from collections import Counter, deque

import numpy as np
import pandas as pd
import pytest

from reflexion_agent import Reflexion
from reflexion_agent.testing import code
from tests.helpers import make_agent, never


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
    ],
    ids=["list", "nested", "counter", "deque", "bytes", "array", "series", "table in a list"],
)
def test_data_is_put_back_in_place_and_the_last_trials_changes_stay(value, spoil):
    before = repr(value)

    def actor(task, guidance, given):
        assert given is value
        seen = repr(given)
        spoil(given)
        return seen

    assert twice(actor, given=value) == [before, before]
    assert repr(value) != before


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


@pytest.mark.parametrize(("kind", "content"), [(dict, {"a": 1}), (list, [1]), (set, {1})])
def test_what_no_trial_changed_is_not_written_to_since_other_threads_may_read_it(kind, content):
    class ReadOnly(kind):
        def clear(self):
            raise TypeError("It is read-only.")

    assert twice(lambda task, guidance, settings: len(settings), settings=ReadOnly(content)) == [1, 1]
