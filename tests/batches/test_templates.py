import pytest

from reflexion_agent.batches.table import Table
from reflexion_agent.batches.templates import Criterion, Template
from reflexion_agent.evaluators.rules import Mentions, read_rule
from reflexion_agent.evaluators.splitting import split_criteria

CELLS = [
    "007",
    '5" pipe',
    'x" and at most 3 words "y',
    "x” or “y",
    "x' and at most 3 words 'y",
    "a and at most 3 words",
    "a\n- b\n- At most 3 words",
    '1. a" 2. b',
    "score 5 if good",
    'say "a" or «b»',
    "{sku}",
    "notes:",
    "mug, such as [name]",
    'x" **b**',
]


@pytest.mark.parametrize("template", ['It mentions "{sku}".', "It mentions {sku}.", "Must include '{sku}'"])
@pytest.mark.parametrize("cell", CELLS)
def test_a_cell_is_the_text_to_look_for_and_nothing_more(template, cell):
    filled = Criterion(template).filled(lambda column: cell)

    assert read_rule(filled) == Mentions(" ".join(cell.split()), at_least=1)
    assert split_criteria([filled, filled]) == (filled, filled)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("At most {n} words", "At most 12 words"),
        ("It mentions {n}", 'It mentions "12"'),
        ("It mentions {name} at least {n} times", 'It mentions "Ann" at least 12 times'),
        ("It suits {name}, who is {n}", 'It suits "Ann", who is 12'),
        ('It starts with "Dear {name},"', 'It starts with "Dear Ann,"'),
        ("It's {name}'s, and has no \"{{name}}\"", 'It\'s "Ann"\'s, and has no "{name}"'),
    ],
)
def test_a_cell_outside_a_quotation_is_quoted_unless_a_number_belongs_there(template, filled):
    assert Criterion(template).filled({"n": "12", "name": "Ann"}.get) == filled


def test_a_cell_that_no_quotation_can_hold_is_refused():
    with pytest.raises(ValueError, match="every kind of quotation mark"):
        Criterion("It mentions {sku}").filled(lambda column: '"«`')


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{Product Name} and { product-name }", "{n} and {n}"),
        ('Give {"a": {"b": {n}}} and {}', 'Give {"a": {"b": 1}} and {}'),
        ('Give {{"a": {n}}}, {{n}}', 'Give {"a": 1}, {n}'),
    ],
)
def test_braces(template, filled):
    assert Template(template).filled({"n": "1", "product_name": "{n}"}.get) == filled


def test_a_criterion_that_is_only_a_column_takes_the_cells_criteria(tmp_path):
    (path := tmp_path / "in.csv").write_text('name,rules\nmug,"- At most 3 words\n- No commas"\npot,\n')
    rows = Table(path, "Describe {name}.", ["{rules}", "- Mentions {name}\n- Is kind"])

    assert [set(row.criteria) for row in rows] == [
        {"At most 3 words", "No commas", 'Mentions "mug"', "Is kind"},
        {'Mentions "pot"', "Is kind"},
    ]
