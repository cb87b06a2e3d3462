"""What a page makes of tables and of source code."""

import numpy as np
import pandas as pd
import pytest

from bayes_gallery.algorithms import Listing
from bayes_gallery.report import pages
from bayes_gallery.report.listings import listings


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([0.5, 0.125, np.nan]), ["0.500", "0.125", ""]),
        (pd.Series([1 / 3, 12_345.678_91, np.inf]), ["0.3333", "12,346", "inf"]),
        (pd.Series([1 / 3, None], dtype="Float64"), ["0.3333", ""]),
        (pd.Series([1 / 3, "a", [1, 2], 2008]), ["0.3333", "a", "[1, 2]", "2008"]),
    ],
)
def test_a_columns_cells(column, expected):
    assert pages._cells(column) == expected


@pytest.mark.parametrize(
    ("body", "prose", "lines"),
    [
        (
            '    """Draws \\theta\n    by <b>hand</b>.\n\n    Twice."""\n    y = 2\n',
            ["Draws \\theta by <b>hand</b>.", "Twice."],
            2,
        ),
        ('    "doc"; y = 2\n', [], 2),
        ("    y = 2\n", [], 2),
    ],
)
def test_a_docstring_becomes_prose_as_typed_and_no_code_is_lost(body, prose, lines):
    (listing,) = listings([Listing("mine.py", f"def sample():\n{body}")])
    assert (listing["prose"], len(listing["lines"])) == (prose, lines)
    assert ">y<" in listing["lines"][-1][0]
