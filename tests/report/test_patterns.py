import pytest

from reflexion_agent.report.patterns import PatternFinder

COLOURS = ["red", "dark blue", "red", "green", "white", "black", "pale pink", "grey", "red"]


def groups(*runs):
    """The name of each group of checks, from runs given as a task and its checks."""
    finder = PatternFinder()
    patterns = [pattern for task, *checks in runs for pattern in finder.patterns_of(checks, task)]
    return list({pattern.key: str(pattern) for pattern in patterns}.values())


@pytest.mark.parametrize(
    ("template", "values", "name"),
    [
        ('It mentions "{}".', ["A-1", "no such thing", "B"], 'It mentions "{A-1, …}".'),
        ("It doesn't say '{}'.", ["cheap", "it's free"], "It doesn't say '{cheap, …}'."),
        ("包含「{}」。", ["水壶", "台灯"], "包含「{水壶, …}」。"),
        ("At most {} words.", [20, 50, "1,000"], "At most {20, …} words."),
        ("It gives the price ${}.", ["9.99", 12], "It gives the price ${9.99, …}."),
        ("It mentions {} twice.", ["Kettle", "Kettle Pro", "Big Kettle", "Mug"], "It mentions {Kettle, …} twice."),
        ("`pytest {}` succeeds.", ["tests/test_1.py", "tests/test_2.py"], "`pytest {tests/test_1.py, …}` succeeds."),
        ("It names the colour {}.", COLOURS, "It names the colour {black, …}."),
    ],
)
def test_criteria_that_differ_in_a_value_are_one(template, values, name):
    assert groups(*((f"Describe item {row}.", template.format(value)) for row, value in enumerate(values))) == [name]


@pytest.mark.parametrize(
    ("task", "criterion", "values"),
    [
        ("Describe {}.", "It mentions {} in the title.", ["desk lamp", "lord of the rings", "mug"]),
        ("{}", "It answers this: {}", ["Who wrote Emma?", "What is the most common word in English?", "Who is it?"]),
    ],
)
def test_words_that_the_task_supplies_are_values(task, criterion, values):
    assert len(groups(*((task.format(value), criterion.format(value)) for value in values))) == 1


@pytest.mark.parametrize(
    "pair",
    [
        ("At most 50 words.", "At least 50 words."),
        ("At most 5 words.", "At most 50 characters."),
        ('It mentions "price".', 'It does not mention "price".'),
        ('It does mention "a".', 'It does NOT mention "b".'),
        ('It starts with "Hi".', 'It ends with "Bye".'),
        ("It ends with ?", "It ends with !"),
        ("The total is < 5.", "The total is > 7."),
        ("Be brief. Use lists.", "Be brief. Avoid lists."),
        ("It is polite.", "It is concise."),
        ("`pytest` succeeds.", "`mypy` succeeds."),
        ("is_valid_1", "has_title_2"),
    ],
)
@pytest.mark.parametrize("task", ["Describe item {row}.", "Describe item {row}. {criterion}"])
def test_criteria_that_really_differ_stay_apart(pair, task):
    assert groups(*((task.format(row=row, criterion=each), each) for row, each in enumerate(pair * 9))) == list(pair)


def test_words_of_the_rule_are_no_values_even_in_the_task():
    assert len(groups(("Use at most 5.", "At most 5 words."), ("Use at least 5.", "At least 5 words."))) == 2


def test_many_wordings_stay_apart_on_one_task_or_on_unrelated_tasks():
    criteria = [f"It is {quality}." for quality in ("polite", "brief", "funny", "clear", "formal", "warm")]
    assert groups(*(("Write a mail.", each) for each in criteria)) == criteria
    assert (
        groups(*zip(["Sing.", "Count.", "Translate.", "Greet.", "Rhyme.", "Plan."], criteria, strict=True)) == criteria
    )


def test_checks_of_one_run_are_never_joined():
    rows = [("A-1", "red"), ("A-2", "blue"), ("price", "blue")]
    runs = [("Go.", 'It says "price".', f'It says "{sku}".', f'It says "{colour}".') for sku, colour in rows]
    assert groups(*runs) == ['It says "price".', 'It says "{A-1, …}".', 'It says "{red, …}".']


def test_loops_that_take_turns_keep_their_own_constants_and_share_the_rest():
    runs = []
    for row in range(3):
        runs.append(("Go.", "At most 20 words.", f'It says "{row}".', "It is polite."))
        runs.append(("Go.", "At most 200 words.", f'It says "{row}".'))
    assert len(groups(*runs)) == 4
