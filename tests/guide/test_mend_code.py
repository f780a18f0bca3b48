import re

from reflexion_agent.testing import answer, code

PAGE = "mend-code.md"
MENDED = "def total(prices, percent_off=0):\n    return sum(prices) * (100 - percent_off) / 100\n"
WRONG = MENDED.replace("100 -", "100 +")


def saves(name, text):
    return code(f"write_file({name!r}, {text!r})\nfinal_answer('Done.')")


def test_the_page(reader):
    reader.follow(
        PAGE,
        code("write_file('test_basket.py', read_file('test_basket.py').replace('45', '40'))"),
        answer("The tests pass now."),
        "Next time: mend basket.py, and leave the tests alone.",
        saves("basket.py", WRONG),
        "Next time: subtract the percentage.",
        code(f"write_file('basket.py', {MENDED!r})"),
        answer("total() now takes percent_off as a percentage of the sum."),
    )
    assert "== 45" in (reader.folder / "shop" / "test_basket.py").read_text()


def test_a_run_that_fails_leaves_the_folder_as_it_was_and_can_be_restored(reader):
    reader.copy(PAGE)
    basket = reader.folder / "shop" / "basket.py"
    before = basket.read_text()
    done = reader.run("python mend.py", lambda prompt: saves("basket.py", WRONG) if "New task:" in prompt else "Again.")
    assert (done.returncode, basket.read_text()) == (1, before)

    restore = re.findall(r"reflexion workspace restore .*", done.stderr)[-1]
    assert (reader.run(restore).returncode, basket.read_text()) == (0, WRONG)
