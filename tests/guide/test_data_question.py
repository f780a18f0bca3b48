import sqlite3
from contextlib import closing

from reflexion_agent.testing import answer, code

PAGE = "data-question.md"


def top_customer(condition):
    return f"SELECT customer, SUM(dollars) FROM orders WHERE {condition} GROUP BY 1 ORDER BY 2 DESC LIMIT 1"


def acting(reply):
    return lambda prompt: reply if "New task:" in prompt else "Try another query."


def test_the_page(reader):
    look = code("print(run_query('SELECT DISTINCT status FROM orders'))")
    voters = [top_customer(each) for each in ("dollars > 0", "status != 'refunded'", "status IN ('paid')")]
    prompts = reader.follow(
        PAGE,
        answer(top_customer("status = 'Paid'")),
        "Next time: look at the statuses first.",
        look,
        *map(answer, voters),
        look,
        answer(top_customer("status = 'paid'")),
    )
    assert "[('paid',), ('refunded',)]" in prompts[-1]
    assert [query for query in voters if query in prompts[-1]] == []


def test_empty_results_and_writes_win_no_votes(reader):
    reader.copy(PAGE)
    empty, write = answer("SELECT SUM(dollars) FROM orders WHERE status = 'Paid'"), answer("DELETE FROM orders")
    done = reader.run("python make_shop.py && python ask.py", write, "Do not write.", acting(empty))

    assert (done.returncode, done.stdout.count("failure"), "Answer:" in done.stdout) == (1, 7, False)
    with closing(sqlite3.connect(reader.folder / "shop.db")) as database:
        assert database.execute("SELECT COUNT(*) FROM orders").fetchone() == (5,)
