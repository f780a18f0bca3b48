import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from smolagents import AgentAudio, AgentImage

from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text, is_media, is_partial

VALUES = [*range(1_000), -777, *range(1_000)]


@dataclass
class Report:
    rows: object


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"value": VALUES}),
        pd.DataFrame([VALUES]),
        pd.DataFrame({"note": ["word " * 50 + "-777 " + "word " * 50]}),
        pd.DataFrame({"vector": [np.array(VALUES)]}),
        pd.Series(VALUES, dtype="Int64"),
        pd.Index(VALUES),
        np.array(VALUES),
        np.array(VALUES).reshape(23, 87),
        {"rows": [pd.Series(VALUES)]},
        Report(np.array(VALUES)),
    ],
)
def test_no_cell_of_a_table_is_left_out(table):
    text = as_text(table)
    assert "-777" in text
    assert not is_partial(text)


def test_cells_keep_their_digits_and_stay_in_their_places():
    table = pd.DataFrame({"name": ['a "b", c', "d\te"], "sum": [1234567.891, None]}, index=["x", "y"])
    assert as_text(table) == '\tname\tsum\nx\ta "b", c\t1234567.891\ny\td\\\te\tnan'
    assert json.loads(as_text(np.array([[0.1, 1e-12]]))) == [[0.1, 1e-12]]
    assert as_text(np.float32(0.1)) == "0.1"


def test_a_huge_table_is_cut_only_past_the_limit_and_says_so():
    text = as_text(np.zeros((1_000_000, 10), dtype=np.int8))
    assert MAX_ANSWER_CHARS < len(text) < 4 * MAX_ANSWER_CHARS
    assert is_partial(text)


def test_an_object_that_abbreviates_a_table_says_so():
    assert is_partial(as_text(SimpleNamespace(rows=np.array(VALUES))))
    assert not is_partial(as_text(SimpleNamespace(note="Wait...")))


def test_media_are_recognised():
    picture = Image.new("RGB", (1, 1))
    sound = AgentAudio.__new__(AgentAudio)  # Its constructor needs PyTorch.
    assert [as_text(each) for each in (picture, AgentImage(picture), sound)] == ["(an image)"] * 2 + ["(a sound)"]
    assert not is_media("(an image)")
