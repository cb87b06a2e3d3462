"""Files as people save and type them. A reading mistake reaches both samplers, so agreement cannot catch it."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.readers import columns, text
from bayes_gallery.data.readers.sources import read_table

CLEAN = "city,size,price\nZürich,1.5,1200.5\nGenève,2.25,980\nZürich,-3,2100.25\nGenève,4,1500\n"
PRICES = [1200.5, 980, 2100.25, 1500]


def load(source, formula="price ~ size + city", topic="linear", **options):
    return find(topic).load(source, formula, **options)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="houses.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


def mean(fit, name="coef"):
    return fit.posterior[name].mean(("chain", "draw")).values


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", " | "),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title rows": "House prices, 2026,\n,,\n\n" + CLEAN,
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "capitals and stray spaces": CLEAN.replace("city,size,price", " City ,SIZE, Price").replace(
        "Genève,4", " genève ,4"
    ),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "money": CLEAN.replace("1200.5", '"$1,200.50"').replace("980", "$980").replace("-3", "−3"),
    "a total": CLEAN + "Total,4.75,5780.75\n",
    "an unlabelled total": CLEAN + ",4.75,5780.75\n",
    "subtotals": CLEAN.replace("980\n", "980\nSubtotal,,2180.5\n"),
    "an average": CLEAN + "Average,1.19,1445.19\n",
    "a block of statistics": CLEAN + "Total,4.75,5780.75\nMean,1.2,1445\nSD,3.0,486\nN,4,4\n",
    "a total labelled in the last column": re.sub(r"(?m)^(\w+),(.*)$", r"\2,\1", CLEAN + "Total,4.75,5780.75\n"),
    "a footnote": CLEAN + "\nSource: the land registry\n",
    "a repeated header": CLEAN.replace("980\n", "980\ncity,size,price\n"),
    "a comment": CLEAN.replace("980\n", "980\n# checked, twice\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_other_ways_to_type_a_table_give_the_same_problem(name, saved):
    problem = load(saved(SAME[name]))
    assert problem.terms == ["Intercept", "size", "city[T.Zürich]"]
    assert list(problem.observed) == PRICES
    assert list(problem.rows["size"]) == [1.5, 2.25, -3, 4]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, saved):
    assert load(saved(CLEAN, encoding=encoding)).terms[-1] == "city[T.Zürich]"


def test_a_users_frame_is_left_as_it_was():
    frame = pd.DataFrame({0: [1.0, 2, 3, 5], "y": [1.0, 3, None, 4]}, index=list("abcd"))
    before = frame.copy()
    bg.predict(bg.fit("linear", frame, formula="y ~ `0`", method="least-squares"), frame)
    pd.testing.assert_frame_equal(frame, before)


def test_spreadsheets_parquet_and_nullable_frames(saved, tmp_path):
    frame = pd.read_csv(saved(CLEAN))
    frame.to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    for source in (
        tmp_path / "a.parquet",
        tmp_path / "a.xlsx",
        frame.convert_dtypes(),
        frame.astype(object),
        frame.astype(str),
    ):
        problem = load(source)
        assert (list(problem.observed), problem.terms[1:]) == (PRICES, ["size", "city[T.Zürich]"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "2.2S"), r"houses.csv, line 3, column 'size': '2.2S' is not a number"),
        (CLEAN.replace("2.25", "inf"), "line 3, column 'size': 'inf' is infinite"),
        (CLEAN.replace("2.25", '"2,25"'), "line 3.*decimal mark"),
        (CLEAN.replace("2.25", "2,25"), "line 3: 4 cells under a header of 3"),
        (CLEAN.replace("2.25", "2%"), "is not in %"),
        (CLEAN.replace("Genève,2", '"Genève,2'), "line 3: a quotation mark is opened"),
        (CLEAN.replace("city", "size"), "2 columns named 'size'"),
        (CLEAN + "Total,1,2\n", "line 6 is labelled as a total"),
        ("city;size;price\nA;1;1.200\nB;2;1.300\nA;3;2.100\n", "line 2.*decimal or a thousands mark"),
        (CLEAN + "Both cities,4.75,5780.75\n", "line 6 is the sum of the other rows"),
        ("city,size,price\nA,12 kg,1\nB,14 kg,3\nA,15 kg,2\n", "'12 kg' is not a number"),
        ("city\tsize\tprice\nA\t1\t1.200\nB\t2\t950\nA\t3\t2.100\n", "line 2.*decimal or a thousands mark"),
        ("city,size,price\n" + "A,1 kg,1\nB,2 kg,3\n" * 9, "'1 kg' is not a number"),
        ("city,size,price\nAA,1,1\nAa,2,3\naa,3,2\nAA,4,2\n", "differs from 'AA'"),
        ("city,size,price\n", "no rows"),
        ("", "is empty"),
        ("a,b\n1,2\n", "no column 'price'; it has 'a' and 'b'"),
    ],
)
def test_what_is_doubtful_is_named(content, message, saved):
    with pytest.raises(bg.InputError, match=message):
        load(saved(content))


def test_the_decimal_mark_comes_from_the_option_or_from_other_columns(saved):
    path = saved("size;price\n1;1.200\n2;1.300\n3;2.100\n")
    assert [load(path, "price ~ size", decimal=mark).observed[0] for mark in ".,"] == [1.2, 1200]
    assert load(saved("size;price\n1,5;1.200\n2;1.300\n3;2.100\n"), "price ~ size").observed[0] == 1200


def test_one_column_with_decimal_commas(saved):
    assert list(load(saved("time\n11,87\n12,3\n9\n"), "time ~ 1").observed) == [11.87, 12.3, 9]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_read_back(values, marks):
    written = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    np.testing.assert_allclose(columns.numbers(read_table({"x": written}), "x"), values, atol=0.0051)


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("case", "control"),
        ("survived", "died"),
        ("M", "F"),
        ("+", "-"),
        ("present", "none"),
        ("Churned", "Not churned"),
        ("employed", "unemployed"),
        (2, 1),
    ],
)
def test_which_outcome_is_the_event(event, other):
    problem = load({"y": [event, other, other, event, other], "x": [1, 2, 3, 4, 5]}, "y ~ x", "logistic")
    assert list(problem.observed) == [1, 0, 0, 1, 0]
    assert f"The event modelled is y = {event}." in problem.notes


def test_a_level_that_sounds_like_a_total_is_kept(rng):
    frame = {"operation": rng.choice(["Total hip", "Partial hip", "Knee"], 300), "male": rng.integers(2, size=300)}
    assert len(load(frame | {"stay": rng.integers(1, 4, 300)}, "stay ~ operation").rows) == 300


def test_a_dot_is_every_other_column_but_the_exposure_and_row_numbers():
    frame = {"Unnamed: 0": [0, 1, 2, 3], "y": [1, 4, 2, 5], "Y": [2, 1, 7, 3], "Years": [1, 2, 2, 3]}
    assert load(frame, "y ~ .", "poisson", exposure="years").terms == ["Intercept", "Y"]
    with pytest.raises(bg.InputError, match="column named 1"):
        load(pd.DataFrame(np.eye(4)), "`3` ~ .")


def test_ratings_and_region_codes_are_levels(saved):
    problem = load(saved("city,size,price\nNA,good,1\nEU,average,3\nNA,poor,2\nEU,good,7\nNA,poor,2\nEU,average,5\n"))
    assert len(problem.rows) == 6
    assert "The baseline of 'city' is 'EU'." in problem.notes


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("price ~ size^2", r"write I\(size\*\*2\)"),
        ("price ~ size + size**2", r"write I\(size\*\*2\)"),
        ("price ~ size*size", "means plain size"),
        ("price ~ I(size^2)", "not a power"),
        ("price ~ size/100", "not arithmetic"),
        ("price ~ log(size)", "line 4, column 'size': '-3' gives no log"),
        ("price ~ size * (1 | city)", "formula"),
        ("price ~ price", "among its predictors"),
        ("price", "needs an outcome"),
        ("price ~ size +", "cannot read"),
        ("price ~ print(size)", "may call only"),
        ("price ~ np.load('x')", "may call only"),
        ("price ~ I(size.__class__)", "may hold only"),
        ("price ~ I([size for size in size])", "may hold only"),
        ("price ~ poly(size, 10**6)", "plain number"),
    ],
)
def test_formulas_that_would_mislead_or_run_code_are_refused(formula, message, saved):
    with pytest.raises(bg.InputError, match=message):
        load(saved(CLEAN), formula)


def test_documents_from_a_folder_lines_and_a_column(saved, tmp_path):
    documents = ["The river's bank", "Money, in the BANK", "river water"]
    (tmp_path / "texts").mkdir()
    for i, document in enumerate(documents):
        saved(document, f"texts/{i}.txt", "utf-16")
    pd.DataFrame({"id": [1, 2, 3], "body": documents}).to_csv(tmp_path / "a.csv", index=False)
    for source in (tmp_path / "texts", saved("\n\n".join(documents), "a.txt"), tmp_path / "a.csv", documents):
        problem = find("lda").load(source, 2)
        assert problem.coords["word"] == ["bank", "river", "money", "water"]
        assert problem.counts.toarray().tolist() == [[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1]]
    assert "the" in find("lda").load(documents, 2, stop_words="none").coords["word"]
    assert "bank" not in find("lda").load(documents, 2, stop_words=saved("Bank\n", "stop.txt")).coords["word"]


def test_words_in_any_unicode_form():
    assert text.words("Cafe\u0301 CAFÉ don’t covid19 42") == ["café", "café", "don't", "covid19"]


class TestAwkwardInputs:
    def test_outcome_words(self, inputs):
        fit = bg.fit("logistic", inputs / "outcome-words.csv", formula="passed ~ hours")
        assert "passed = yes" in fit.attrs["notes"]
        assert mean(fit)[1] > 0
        for kind in (int, bool):
            frame = {"hours": range(1, 7), "passed": np.array([0, 0, 1, 0, 1, 1], dtype=kind)}
            np.testing.assert_array_equal(mean(bg.fit("logistic", frame, formula="passed ~ hours")), mean(fit))

    @pytest.mark.slow
    def test_separated(self, inputs):
        result = bg.run("logistic", inputs / "separated.csv", formula="ill ~ dose")
        assert result.status == "agree"
        assert "The prior, not the data, sets the size" in result.fits["independence"].attrs["notices"]
        with pytest.raises(bg.InputError, match="separation"):
            bg.fit("logistic", inputs / "separated.csv", formula="ill ~ dose", prior="flat")

    def test_fractional_counts(self, inputs):
        with pytest.raises(bg.InputError, match=r"line 3.*0\.9"):
            bg.fit("poisson", inputs / "fractional-counts.csv", formula="visits ~ 1")

    def test_blanks(self, inputs):
        fit = bg.fit("linear", inputs / "blanks.csv", formula="y ~ x")
        assert "Used 5 rows" in fit.attrs["notes"]
        assert fit.attrs["notices"] == "Left out 1 row with a missing value (line 3)."

    def test_constant_outcome(self, inputs):
        with pytest.raises(bg.InputError, match="'y' does not vary"):
            bg.fit("linear", inputs / "constant-outcome.csv", formula="y ~ x")

    def test_large_counts(self, inputs):
        assert mean(bg.fit("poisson", inputs / "large-counts.csv", formula="cases ~ year"))[1] == pytest.approx(
            0.262, abs=1e-3
        )

    def test_same_column_twice(self, inputs):
        assert (
            "'m' and 'cm'" in bg.fit("linear", inputs / "same-column-twice.csv", formula="y ~ m + cm").attrs["notices"]
        )
        with pytest.raises(bg.InputError, match="'m' and 'cm'"):
            bg.fit("linear", inputs / "same-column-twice.csv", formula="y ~ m + cm", prior="flat")

    @pytest.mark.slow
    def test_awkward_names(self, inputs, tmp_path):
        formula = "`<b>cost</b>` ~ draw + chain + `speed (km/h)`"
        page = (
            bg.run("linear", inputs / "awkward-names.csv", formula=formula, method="gibbs").save(tmp_path).read_text()
        )
        assert "&lt;b&gt;cost&lt;/b&gt;" in page
        assert "<b>" not in page
        assert "Olympic" not in page
        assert list(bg.summary(tmp_path / "linear/gibbs.nc").index[1:4]) == [
            "coef[draw]",
            "coef[chain]",
            "coef[speed (km/h)]",
        ]

    def test_timestamps(self, inputs):
        fit = bg.fit("mixture", inputs / "timestamps.csv", components=2)
        shifted = bg.fit("mixture", pd.read_csv(inputs / "timestamps.csv") - 1_700_000_000, components=2)
        np.testing.assert_allclose(fit.posterior["mean"] - 1_700_000_000, shifted.posterior["mean"], atol=1e-6)
        np.testing.assert_allclose(mean(shifted, "mean")[:, 0], [1.5, 101.5], atol=0.2)

    def test_repeated_values(self, inputs):
        fit = bg.fit("mixture", inputs / "repeated-values.csv", components=3)
        assert np.isfinite(fit.posterior["cov"]).all()
        assert "collapsed" in fit.attrs["notices"]
        assert fit.attrs["status"] == "converged"

    def test_other_scripts(self, inputs):
        fit = bg.fit("lda", inputs / "other-scripts.txt", topics=2)
        assert set(fit.posterior["word"].values) == {"किताब", "पानी", "река", "вода", "café", "rivière"}
        assert list(fit.posterior["document"].values) == [1, 2, 3, 4]
        assert "No words are left in 1 document ('2')" in fit.attrs["notices"]

    def test_spreadsheet_export(self, inputs):
        fit = bg.fit("linear", inputs / "spreadsheet-export.csv", formula="seconds ~ year")
        np.testing.assert_array_equal(fit.posterior["coef"], bg.fit("linear").posterior["coef"])
