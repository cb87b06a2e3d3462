"""How a cell to predict is read never depends on the other rows that are scored."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.formulas import design
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading

NUMBERS = ["1,234", "1.234", "2,5", "2.5", "953", "1,234.5", "1.234,5", "1,234,567", "(12)", "$3", "NA", 1.234]
DATES = ["02/03/2021", "13/03/2021", "03/14/2021", "05/05/2021", "2021-03-02", "2021-03-02 10:00", "2 Mar 2021", "NA"]
DATES += ["2021-03-02T10:00+02:00", "02/03/2021 10:00 GMT-5"]
COLUMNS = {
    "points": (["1.5", "2.25", "4"], NUMBERS),
    "commas": (["1,5", "2,25", "4"], NUMBERS),
    "thousands": (["1,200.5", "2,250", "4"], NUMBERS),
    "whole": (["1", "2", "4"], NUMBERS),
    "iso": (["2021-01-02", "2021-02-13", "2021-04-01"], DATES),
    "day first": (["02/01/2021", "13/02/2021", "01/04/2021"], DATES),
    "month first": (["01/02/2021", "02/13/2021", "04/01/2021"], DATES),
    "zoned": (["2021-01-02T00:00-05:00", "2021-02-13T00:00-05:00", "2021-04-01T00:00-05:00"], DATES),
    "levels": (["3.10", "Wild", "2"], [3.1, "3.1", "3.10", 2, "2.0", "wild", "NA"]),
}
SEPARATORS = st.sampled_from([",", ";", "\t", ""])


def saved(cells, separator, folder):
    """A file of the cells; or with no separator, a frame."""
    frame = pd.DataFrame({"y": np.arange(len(cells)) ** 2, "x": pd.Series(cells, dtype=object)})
    if not separator:
        return frame
    frame.to_csv(Path(folder) / "rows.csv", sep=separator, index=False, quoting=csv.QUOTE_MINIMAL)
    return Path(folder) / "rows.csv"


def scored(recipe, data, decimal=None):
    """The design matrix, with NaN in rows that are not scored; or None if the data is refused."""
    try:
        table = read_table(data, ["x"], Reading(decimal, fitted=recipe["written"]))
        return design.rebuild(table, recipe)[0].reindex(table.frame.index).sum(axis=1, min_count=1).to_numpy(float)
    except bg.InputError:
        return None


@settings(max_examples=200)
@given(
    st.sampled_from(list(COLUMNS)).flatmap(
        lambda kind: st.tuples(st.just(kind), st.lists(st.sampled_from(COLUMNS[kind][1]), min_size=2, max_size=3))
    ),
    SEPARATORS,
    SEPARATORS,
    st.sampled_from([None, None, ".", ","]),
)
@example(("day first", ["02/03/2021", "03/14/2021"]), ",", ",", None)
@example(("iso", ["02/03/2021", "13/03/2021"]), ",", ",", None)
@example(("whole", ["1,234", "2,5"]), ";", ";", None)
@example(("points", ["1.234", "2.5"]), ";", ";", ",")
@example(("levels", [3.1, "wild"]), "", "", None)
def test_a_row_is_read_in_company_as_it_is_alone(case, fitted_separator, separator, decimal):
    kind, cells = case
    with tempfile.TemporaryDirectory() as folder:
        formula = "y ~ C(x)" if kind == "levels" else "y ~ x"
        recipe = find("linear").load(saved(COLUMNS[kind][0] * 2, fitted_separator, folder), formula).recipe
        alone = [scored(recipe, saved([cell], separator, folder), decimal) for cell in cells]
        together = scored(recipe, saved(cells, separator, folder), decimal)
    if any(each is None for each in alone):
        assert together is None
    else:
        np.testing.assert_array_equal(together, np.concatenate(alone))


@pytest.mark.parametrize(
    ("kind", "separators", "cell", "decimal", "expected"),
    [
        ("commas", ";;", "1,234", None, 1.234),
        ("commas", ";;", "1.234", None, 1234),
        ("thousands", ",,", "1,234", None, 1234),
        ("points", "\t\t", "1.234", None, 1.234),
        ("points", ",;", "2,5", None, 2.5),
        ("points", ",;", "1,234", None, None),
        ("whole", ",,", "1,234", None, None),
        ("whole", ",,", "1,234", ".", 1234),
        ("whole", ",,", "2,5", ",", 2.5),
        ("day first", ",,", "02/01/1970", None, 1),
        ("month first", ",,", "02/01/1970", None, 31),
        ("day first", ",,", "01/13/1970", None, None),
        ("iso", ",,", "01/13/1970", None, 12),
        ("iso", ",,", "02/01/1970", None, None),
    ],
)
def test_what_reads_both_ways_is_read_as_the_fitted_column_was(kind, separators, cell, decimal, expected, tmp_path):
    recipe = find("linear").load(saved(COLUMNS[kind][0] * 2, separators[0], tmp_path), "y ~ 0 + x").recipe
    found = scored(recipe, saved([cell], separators[1], tmp_path), decimal)
    assert (found if found is None else found.item()) == expected
