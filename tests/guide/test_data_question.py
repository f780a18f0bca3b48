import sqlite3
from contextlib import closing

import pytest

from reflexion_agent.testing import answer, code

PAGE = "data-question.md"


def top_customer(condition):
    return f"SELECT customer, SUM(dollars) FROM orders WHERE {condition} GROUP BY 1 ORDER BY 2 DESC LIMIT 1"


def acting(reply):
    return lambda prompt: reply if "New task:" in prompt else "Try another query."


def test_the_page(reader):
    look = code("print(run_query('SELECT DISTINCT status FROM orders'))")
    voters = [top_customer(each) for each in ("dollars > 0", "status != 'refunded'", "status IN ('paid')")]
    total = "final_answer(sum(order['dollars'] for order in orders if order['status'] == 'paid'))"
    list_replies = [answer("No data"), "Next time: read orders.", code(f"orders.pop()\n{total}"), *[code(total)] * 3]
    prompts = reader.follow(
        PAGE,
        answer(top_customer("status = 'Paid'")),
        "Next time: look at the statuses first.",
        look,
        *map(answer, voters),
        look,
        answer(top_customer("status = 'paid'")),
        *list_replies,
    )
    last_for_sql = prompts[-len(list_replies) - 1]
    assert "[('paid',), ('refunded',)]" in last_for_sql
    assert [query for query in voters if query in last_for_sql] == []


@pytest.mark.parametrize(
    "reply",
    ["Ann spent the most.", [["Ann", 75]], f"```sql\n{top_customer('1')}\n```"],
    ids=["prose", "rows", "fenced"],
)
def test_an_answer_that_is_no_query_gets_advice_and_no_traceback(reader, reply):
    reader.copy(PAGE)
    right = answer(top_customer("status = 'paid'"))

    def mended(prompt):
        return right if "without prose or Markdown" in prompt else answer(reply)

    done = reader.run("python make_shop.py && python ask.py", answer(reply), "Try again.", mended)
    assert "Answer: [('Ann', 75)]" in done.stdout
    assert "Traceback" not in done.stderr


def test_empty_results_and_writes_win_no_votes(reader):
    reader.copy(PAGE)
    empty, write = answer("SELECT SUM(dollars) FROM orders WHERE status = 'Paid'"), answer("DELETE FROM orders")
    done = reader.run("python make_shop.py && python ask.py", write, "Do not write.", acting(empty))

    assert (done.returncode, done.stdout.count("failure"), "Answer:" in done.stdout) == (1, 7, False)
    with closing(sqlite3.connect(reader.folder / "shop.db")) as database:
        assert database.execute("SELECT COUNT(*) FROM orders").fetchone() == (5,)
