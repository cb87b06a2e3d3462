"""What a cell or a row is taken for: each reinterpretation is certain and reported, and each doubt is an error."""

import io
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from openpyxl.styles import PatternFill

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.readers import dates, files
from bayes_gallery.data.readers.sources import read_table

LINE = pd.DataFrame({"x": [1.0, 2, 4, 7, 8], "y": [2.0, 4.5, 8, 14.5, 16]})


def load(data, formula="y ~ x", topic="linear", **options):
    return find(topic).load(data, formula, **options)


def least_squares(data, formula="y ~ x", **options):
    return bg.fit("linear", data, formula=formula, method="least-squares", **options)


@pytest.fixture
def csv(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_text(content if isinstance(content, str) else content.to_csv(index=False))
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(sheets, change=lambda book: None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, frame in sheets.items():
            sheet = book.create_sheet(name)
            for row in [frame.columns, *frame.itertuples(index=False)]:
                sheet.append(list(row))
        change(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


class TestLevels:
    @pytest.mark.parametrize(
        ("name", "formula", "levels"),
        [
            ("genotypes", "y ~ C(g)", ["AABB", "AaBb", "aabb", "WT"]),
            ("versions", "y ~ C(g)", ["3.1", "3.10", "3.9"]),
            ("region-na", "y ~ g", ["APAC", "EMEA", "NA"]),
            ("region-na", "y ~ C(g)", ["APAC", "EMEA", "NA"]),
            ("open-bands", "deaths ~ C(age)", ["50-", "55-", "60-", "65-"]),
        ],
    )
    def test_they_are_kept_apart(self, name, formula, levels, inputs):
        assert list(load(inputs / f"{name}.csv", formula).recipe["levels"].values()) == [levels]

    @pytest.mark.parametrize(
        ("name", "formula", "topic", "message"),
        [
            ("genotypes", "y ~ g", "linear", r"'AABB', 'AaBb' and 'aabb'.*C\(g\)"),
            ("open-bands", "deaths ~ age", "poisson", r"line 2.*'50-' is not a number.*C\(age\)"),
            ("three-outcomes", "result ~ h", "logistic", "'(absent|fail)' is a third outcome"),
            ("child-named-max", "height ~ age", "linear", "line 6 may be an observation named 'max'"),
        ],
    )
    def test_a_doubt_is_an_error(self, name, formula, topic, message, inputs):
        with pytest.raises(bg.InputError, match=message):
            load(inputs / f"{name}.csv", formula, topic)

    def test_a_merge_and_a_missing_mark_are_reported(self, csv):
        problem = load(csv("g,y\nNorth,1\nnorth,2\nNorth,4\nSouth,3\nSouth,1\nNA,5\nSouth,-\n"), "y ~ g")
        for words in ("'North' and 'north' are read as one level", "'NA' is read as a missing value", "C(g)", "'-'"):
            assert words in " ".join(problem.notices)

    def test_na_among_other_codes_may_be_namibia_or_nothing(self, csv):
        path = csv("g,y\nZA,1\nNA,2\nBW,4\nZA,3\nNA,1\n")
        with pytest.raises(bg.InputError, match=r"line 3.*'NA' may be missing or a code.*C\(g\)"):
            load(path, "y ~ g")
        assert len(load(path, "y ~ C(g)").rows) == 5

    def test_long_identifiers_stay_apart_and_whole_numbers_are_one_class(self, csv):
        frame = pd.DataFrame({"id": 10**16 + np.array([1, 1, 2, 2, 3, 3]), "y": [1.0, 1.2, 2, 2.2, 3, 3.2]})
        for data in (frame, csv(frame), pl.from_pandas(frame)):
            np.testing.assert_allclose(bg.predict(least_squares(data, "y ~ C(id)"), data)["mean"][::2], [1.1, 2.1, 3.1])
        classes = load(csv("k,x\n1,1\n1.0,2\n2,3\n10,4\n2.0,5\n10,2\n"), "k ~ x", "classification").classes
        assert classes == ["1", "2", "10"]

    def test_a_frames_categories_stay_what_they_are(self):
        levels = ["NA", "north", "North", "1.0"]
        frame = pd.DataFrame({"g": pd.Categorical(levels * 2, levels), "y": np.arange(8.0)})
        assert load(frame, "y ~ g").recipe["levels"]["g"] == levels

    def test_a_new_spelling_is_scored_only_if_it_can_be_nothing_else(self, csv):
        fit = least_squares(csv("g,y\nAA,1\nAa,2\nAA,3\nAa,4\nWild,5\n3.1,6\n2,7\n"), "y ~ C(g)")
        scored = bg.predict(fit, csv("g\naa\nAa\nwild\n3.10\n2.0\n", "new.csv"))
        np.testing.assert_allclose(scored["mean"], [np.nan, 3, 5, np.nan, 7])

    def test_an_outcome_that_never_happens_is_fitted_unless_blanks_may_be_the_other(self):
        assert not load({"y": ["no"] * 4, "x": range(4)}, topic="logistic").observed.any()
        with pytest.raises(bg.InputError, match="if a blank means no"):
            load({"y": ["yes", "", "yes", ""], "x": range(4)}, topic="logistic")

    @pytest.mark.parametrize(("event", "other"), [("N", "F"), ("Y", "T"), ("Y", "N"), ("T", "F"), ("yes", "F")])
    def test_two_letters_are_two_outcomes(self, event, other):
        problem = load({"y": [event, other, other, event], "x": range(4)}, topic="logistic")
        assert list(problem.observed) == [1, 0, 0, 1]

    @pytest.mark.parametrize("outcomes", ["N F T", "Y N T", "yes no F", "Y N 0"])
    def test_a_third_answer_is_not_merged(self, outcomes):
        with pytest.raises(bg.InputError, match=r"third outcome|not a number"):
            load({"y": outcomes.split() * 2, "x": range(6)}, topic="logistic")

    def test_spellings_of_one_answer_are_merged_and_reported(self):
        problem = load({"y": ["yes", "N", "Y", "no"], "x": range(4)}, topic="logistic")
        assert list(problem.observed) == [1, 0, 1, 0]
        assert "'yes', 'N', 'Y' and 'no'" in " ".join(problem.notices)

    @pytest.mark.parametrize("level", ["Na", "na", "Nan", "Null"])
    def test_a_word_that_resembles_a_missing_mark_may_be_a_level(self, level, csv):
        path = csv(f"g,y\nK,1\n{level},2\nCa,4\nK,3\n{level},1\n")
        with pytest.raises(bg.InputError, match=rf"line 3.*'{level}' may be missing or a code.*C\(g\)"):
            load(path, "y ~ g")
        scored = bg.predict(least_squares(path, "y ~ C(g)"), {"g": [level, "nan", "NULL"]})
        np.testing.assert_allclose(scored["mean"], [1.5, np.nan, np.nan])


class TestRows:
    @pytest.mark.parametrize(
        "rows",
        [
            'North,1,2\n",2,3\n",3,5\nSouth,4,4\n',
            'North,1,2\n",2,3\n\n",3,5\nSouth,4,4\n',
            'North,1,2\n",2,3\nEast,",5\nSouth,4,4\n',
            'North,1,2\nWest,2,"\nEast,3,"\nSouth,4,4\n',
            'North,1,2\n",",3\nEast,3,5\nSouth,4,4\n',
            'North,1,2\n"Big Al,2,3\nEast,3,5\nPipe 5",4,4\nSouth,4,4\n',
            'North,1,2\n"Big Al,2,3\nEast,3\n"Tiny" Tim,4,4\nSouth,4,4\n',
            'North,1,2\n"Big Al,2,3\n"Leeds, UK",3,5\nSouth,4,4\n',
            'North,1,2\n"Big Al,2,3\nEast,3\nWest,3,1\nPipe 5",4,4\nSouth,4,4\n',
        ],
    )
    @pytest.mark.parametrize("separator", [",", ";", "\t", ", ", " | "])
    def test_stray_quotes_and_dittos_swallow_no_rows(self, rows, separator, csv):
        with pytest.raises(bg.InputError, match=r"line 3: (a|two) quotation mark"):
            load(csv(("g,x,y\n" + rows).replace(",", separator)))

    @pytest.mark.parametrize("cell", ["12 High St,\nLeeds,\nUK", "Hi Bob\nThanks, Ann", '\nsaid "no", 1,000\n', ","])
    @pytest.mark.parametrize("columns", [["note", "y"], ["y", "note"], ["x", "note", "y"]])
    def test_a_quoted_cell_of_prose_is_one_cell(self, cell, columns, csv):
        path = csv(LINE.assign(note=["a", cell, "c", "d", "e"])[columns])
        assert list(read_table(path, ["y"]).column("note")) == ["a", cell, "c", "d", "e"]

    @pytest.mark.parametrize("row", ["# 1,2,3,first", "# 1,2,3,", "# 1,,,", "# A,2,3,", "# A,,,ok"])
    def test_a_row_that_starts_like_a_comment_is_not_dropped(self, row, csv):
        content = f"rank,x,y,note\n{row}\nB,1,2,ok\nC,2,5,ok\nD,4,4,ok\n"
        with pytest.raises(bg.InputError, match=r"line 2.*may start a comment or a row"):
            load(csv(content))
        assert len(read_table(csv(content.replace("#", ""))).frame) == 4

    @pytest.mark.parametrize("cells", [["1.234", "2.567", "953"], ["1.234", "2.567", "9.531"]])
    @pytest.mark.parametrize("separator", ["\t", "|"])
    def test_three_digits_after_a_point_may_be_thousands(self, cells, separator, csv):
        path = csv(pd.DataFrame({"x": [1, 2, 4], "y": cells}).to_csv(sep=separator, index=False))
        with pytest.raises(bg.InputError, match=r"line 2.*decimal or a thousands mark"):
            load(path)
        assert [load(path, decimal=mark).observed[0] for mark in ".,"] == [1.234, 1234]

    @pytest.mark.parametrize(
        ("name", "formula", "rows"), [("total-hip", "infected ~ operation", 34), ("blank-comments", "cured ~ 1", 8)]
    )
    def test_every_row_is_kept(self, name, formula, rows, inputs):
        assert len(load(inputs / f"{name}.csv", formula, "logistic").rows) == rows

    @pytest.mark.parametrize("label", ["lump sum", "note", "Total Energies", "Dan"])
    def test_a_sum_of_a_few_small_numbers_is_chance(self, label, csv):
        assert len(load(csv(f"name,x,y\nAnn,1,2\nBen,2,1\nCat,3,4\n{label},6,7\n")).rows) == 4

    def test_a_frame_has_no_totals_or_footnotes(self):
        frame = pd.DataFrame({"name": ["a", "b", "c", "Total", "Source: x"], "y": [1.25, 2.5, 4, 7.75, 1]})
        assert len(load(frame, "y ~ 1").rows) == 5

    def test_a_spreadsheets_subtotals_are_left_out(self, csv):
        rows = "g,y\nNorth,1\nNorth,2\nNorth Total,3\nSouth,4\nSouth,1\nSouth Total,5\nGrand Total,8\n"
        assert list(load(csv(rows), "y ~ g").observed) == [1, 2, 4, 1]

    def test_a_lone_quote_is_named_and_a_long_cell_is_not(self, inputs, csv):
        with pytest.raises(bg.InputError, match=r"line 2: a quotation mark opens a cell that runs to line 5"):
            bg.fit("naive-bayes", inputs / "lone-quotes.tsv")
        with pytest.raises(bg.InputError, match="line 2: a quotation mark"):
            bg.fit("naive-bayes", csv((inputs / "lone-quotes.tsv").read_text().replace("\t", ",")))
        long = LINE.assign(note=["a; b, c\n" * 3_000, "Dear Bob\nwell, yes, ok", "c", "d", "e"])
        for columns in (["note", "x", "y"], ["x", "y", "note"]):
            assert list(load(csv(long[columns])).observed) == list(LINE["y"])

    def test_a_dash_among_counts_may_be_a_zero(self, csv):
        with pytest.raises(bg.InputError, match=r"line 3.*may be no events"):
            load(csv("y,x\n3,1\n-,2\n5,3\n"), topic="poisson")

    def test_a_mixture_leaves_out_years_and_identifiers_and_names_other_codes(self):
        problem = find("mixture").load(
            pd.read_csv(
                io.StringIO(
                    "a,b,Year,site_id,arm\n"
                    + "".join(f"{i**0.5},{i % 7},{2000 + i % 3},{i},{i % 2}\n" for i in range(30))
                )
            )
        )
        assert problem.coords["feature"] == ["a", "b", "arm"]
        assert all(words in " ".join(problem.notices) for words in ("'Year' and 'site_id'", "Used 'arm'"))


class TestDates:
    DAYS = pd.to_datetime(["2021-01-05", "2021-02-01", "2021-03-28", "2021-11-12", "2022-01-02"])

    @pytest.mark.parametrize(
        "form", [None, "%Y-%m-%d", "%Y/%m/%d", "%b %d, %Y", "%d %B %Y", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y"]
    )
    def test_they_are_days_however_written(self, form, csv):
        frame = pd.DataFrame({"x": self.DAYS, "y": 0.5 * (self.DAYS - self.DAYS[0]).days})
        written = frame.assign(x=frame["x"].dt.strftime(form)) if form else frame
        fit = least_squares(
            csv(written.assign(y=written["y"] + [0, 1e-3, 0, 0, 0]))
            if form
            else frame.assign(y=frame["y"] + [0, 1e-3, 0, 0, 0])
        )
        assert fit.posterior["coef"][0, 0, 1] == pytest.approx(0.5, abs=1e-4)
        assert "days since 1970-01-01" in fit.attrs["notes"]
        for new in (written[1:2], frame[1:2], {"x": ["2021-02-01T02:00:00+02:00"]}):
            assert bg.predict(fit, new)["mean"].item() == pytest.approx(13.5, abs=0.01)
        with pytest.raises(bg.InputError, match="not a whole date"):
            bg.predict(fit, {"x": [44_228]})

    @pytest.mark.parametrize(
        ("form", "first"),
        [("General", 44_201), ("#,##0", 44_201), ("mm-dd-yy", 18_632), ("dd/mm/yyyy", 18_632), ("mmm-yy", 18_632)],
    )
    def test_a_serial_number_is_a_date_only_if_its_cell_is_formatted_as_one(self, form, first, workbook):
        def formatted(book):
            for cell in book["data"]["A"][1:]:
                cell.number_format = form

        path = workbook({"data": pd.DataFrame({"x": [44_201, 44_228, 44_283], "y": [1, 3, 2]})}, formatted)
        assert dates.measurements(read_table(path), "x").tolist() == [first, first + 27, first + 82]

    @pytest.mark.parametrize(
        ("cells", "message"),
        [
            (["01/02/2021", "03/04/2021", "05/06/2021"], "line 2.*day or the month first"),
            (["13/02/2021", "02/14/2021", "25/06/2021"], "line 3.*another order"),
            (["1/2/21", "3/4/21", "5/6/21"], "line 2.*not a whole date"),
            (["2021-02-01", "2021-02-30", "2021-03-01"], "line 3.*not a date"),
        ],
    )
    def test_a_doubtful_one_is_named(self, cells, message, csv):
        with pytest.raises(bg.InputError, match=message):
            load(csv(pd.DataFrame({"x": cells, "y": [1, 3, 2]})))

    @pytest.mark.parametrize(
        "time",
        [
            *("12:00 GMT+2", "12:00 UTC+02:00", "12:00:00 GMT+0200", "12:00+02", "12:00:00.000 +0200", "10:00Z"),
            *("12:00:00 GMT+0200 (Eastern European Time)", "5:00 AM UTC-5", "15:30 gmt+5:30", "10:00 UTC", "10:00"),
        ],
    )
    @pytest.mark.parametrize("date", ["1970-01-13", "13/01/1970", "Tue Jan 13 1970"])
    def test_an_offset_is_hours_ahead_of_utc(self, date, time):
        problem = load({"x": [f"{date} {time}", "1970-01-01T00:00Z", "1970-01-02T00:00Z"], "y": [1, 3, 2]})
        np.testing.assert_allclose(problem.rows["x"], [12 + 10 / 24, 0, 1])

    @pytest.mark.parametrize("zone", ["EST", "Etc/GMT+2", "GMT+25"])
    def test_a_zone_that_is_no_offset_is_named(self, zone):
        with pytest.raises(bg.InputError, match="a zone that is not an offset"):
            load({"x": [f"2021-01-0{day} 10:00 {zone}" for day in (1, 2, 3)], "y": [1, 3, 2]})

    @pytest.mark.slow
    def test_a_new_time_with_no_zone_is_in_the_fitted_one(self, csv):
        frame = pd.DataFrame({"x": self.DAYS.tz_localize("America/New_York"), "y": LINE["y"]})
        fit, naive = least_squares(frame), {"x": self.DAYS}
        np.testing.assert_allclose(bg.predict(fit, naive)["mean"], bg.predict(fit, frame)["mean"], rtol=1e-12)
        with pytest.raises(bg.InputError, match="needs its offset"):  # a file has only the offsets, and they vary
            bg.predict(least_squares(csv(frame)), naive)
        assert (
            bg.run("linear", csv(frame), formula="y ~ x", method="gibbs", draws=100).save(csv("").parent / "a").exists()
        )

    def test_dates_that_read_alike_in_both_orders_settle_neither(self):
        fit = least_squares({"x": ["01/01/2019", "01/01/2020", "01/01/2021"], "y": [1, 3, 4]})
        with pytest.raises(bg.InputError, match="day or the month first"):
            bg.predict(fit, {"x": ["02/03/2021"]})

    def test_they_can_be_compared_and_subtracted(self):
        frame = pd.DataFrame({"start": self.DAYS, "end": self.DAYS + pd.to_timedelta([1, 5, 2, 8, 3], "D")})
        fit = least_squares(frame.assign(y=[2, 10, 14, 26.001, 16]), "y ~ I(end - start) + I(start > '2021-03-01')")
        np.testing.assert_allclose(fit.posterior["coef"][0, 0], [0, 2, 10], atol=0.01)


class TestContainers:
    def test_polars_zip_and_parquet_with_other_columns(self, csv, tmp_path):
        with zipfile.ZipFile(tmp_path / "table.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(csv(LINE), "export/table.csv")
        odd = LINE.assign(
            tags=[[1], [], [2, 3], [4], [5]], blob=b"\xff\x00", y=[Decimal(f"{y:.3f}") for y in LINE["y"]]
        )
        odd.to_parquet(tmp_path / "odd.parquet")
        for data in (pl.from_pandas(LINE), tmp_path / "table.csv.zip"):
            assert list(load(data).observed) == list(LINE["y"])
        assert list(load(tmp_path / "odd.parquet", decimal=",").observed) == list(LINE["y"])
        assert find("mixture").load(tmp_path / "odd.parquet").coords["feature"] == ["x", "y"]

    def test_sheets(self, workbook, command):
        sheets = {"Old": LINE * 2, "New": LINE, "Other": LINE * 3}
        path = workbook(sheets, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
        assert [load(path, sheet=name).observed[0] for name in (None, "old", "Other")] == [2, 4, 6]
        assert "'Other' would also do" in load(path).notices[0]
        assert (
            "no sheet 'Mine'" in command("fit", "linear", "--data", path, "--formula", "y ~ x", "--sheet", "Mine").err
        )
        assert bg.predict(least_squares(LINE), path, sheet="Other")["mean"].iloc[0] == pytest.approx(6.2, abs=0.1)
        with pytest.raises(bg.InputError, match="not one"):
            bg.fit("linear", LINE, formula="y ~ x", sheet="New")

    def test_merged_labels_keep_their_rows(self, workbook):
        path = workbook(
            {"A": LINE.assign(g=["a", None, None, "b", None])},
            lambda book: [book["A"].merge_cells(cells) for cells in ("C2:C4", "C5:C6")],
        )
        assert list(load(path, "y ~ g").rows["g"]) == list("aaabb")

    @pytest.mark.parametrize(
        ("ys", "ranges", "topic"), [([1.5, 2, 3], ["B2:B3"], "linear"), (["yes", "no", "no"], ["B2:B3"], "logistic")]
    )
    def test_a_merged_outcome_is_not_counted_twice(self, ys, ranges, topic, workbook):
        frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [ys[0], None, *ys[1:]]})
        path = workbook({"A": frame}, lambda book: [book["A"].merge_cells(cells) for cells in ranges])
        with pytest.raises(bg.InputError, match=r"row 3, column 'y': the merged cell.*unmerge it"):
            load(path, "y ~ 1", topic)
        assert list(load(path, "x ~ 1").observed) == [1, 2, 3, 4]

    def test_a_row_that_is_merged_in_every_column_is_one_row(self, workbook):
        path = workbook({"A": LINE.assign(g="a")}, lambda book: [book["A"].merge_cells(f"{c}2:{c}3") for c in "ABC"])
        assert list(load(path).observed) == [2, 8, 14.5, 16]

    @pytest.mark.parametrize(
        ("formula", "first"),
        [
            ("y ~ x", 2),
            ("y ~ 1", 2),
            ("low ~ x", 3),
            ("`After high` ~ x", 6),
            ("`Before high` ~ 1", 4),
            ("mass ~ x", 8),
        ],
    )
    def test_a_header_of_two_rows(self, formula, first, workbook):
        rows = [[None, None, "low", "high", "mid", "high", "kg"]]
        rows += [[x, 2 * x, 3 * x, 4 * x, 5 * x, 6 * x, 7 * x + x * x] for x in (1, 2, 4, 5)]
        frame = pd.DataFrame(rows, columns=["x", "y", "Before", "", "After", "", "mass"], dtype=object)
        ranges = ("A1:A2", "B1:B2", "C1:D1", "E1:F1")
        problem = load(workbook({"A": frame}, lambda book: [book["A"].merge_cells(each) for each in ranges]), formula)
        assert (problem.observed[0], len(problem.rows)) == (first, 4)
        assert "Left out" not in " ".join(problem.notices)

    def test_only_values_of_the_sheet_that_is_read_can_lie_too_far(self, workbook):
        def colour(book):
            book["A"].cell(1_048_576, 16_384).fill = PatternFill("solid", fgColor="FFFF00")

        assert list(load(workbook({"A": LINE}, colour)).observed) == list(LINE["y"])
        sheets = {"Notes": pd.DataFrame({"about": ["read me"]}), "A": LINE, "B": LINE * 2}
        for far, sheet in (("Notes", None), ("B", None), ("B", "A")):
            path = workbook(sheets, lambda book, far=far: book[far].cell(1_048_576, 16_384, "A note"))
            assert list(load(path, sheet=sheet).observed) == list(LINE["y"])
        with pytest.raises(bg.InputError, match=r"sheet 'A' .* reaches cell XFD1048576"):
            load(workbook(sheets, lambda book: book["A"].cell(1_048_576, 16_384, "A note")))

    @pytest.mark.parametrize(
        ("kind", "least"), [(pl.UInt64, 2**63), (pl.UInt64, 2**60), (pl.UInt64, 0), (pl.Int64, 2**60), (pl.UInt8, 0)]
    )
    def test_whole_numbers_beside_a_null_keep_every_digit(self, kind, least, tmp_path):
        ids = pl.Series([least + 1, least + 1, least + 2, None, least + 2], dtype=kind)
        frame = pl.DataFrame({"id": ids, "y": [1.0, 2, 3, 9, 4]})
        frame.write_parquet(tmp_path / "ids.parquet")
        for data in (frame, tmp_path / "ids.parquet"):
            scored = bg.predict(least_squares(data, "y ~ C(id)"), data)
            np.testing.assert_allclose(scored["mean"], [1.5, 1.5, 3.5, np.nan, 3.5])

    def test_a_sheets_text_cell_is_in_doubt_and_its_numbers_never_are(self, workbook):
        path = workbook({"A": LINE.assign(y=[2.125, "1,025", 3, 4, 5])})
        with pytest.raises(bg.InputError, match=r"row 3.*decimal or a thousands mark"):
            load(path)
        assert list(load(path, decimal=",").observed[:2]) == [2.125, 1.025]
        assert load(workbook({"A": LINE.assign(y=[2, "(3)", 3, 4, 5])})).observed[1] == -3

    def test_percentages_are_never_a_hundred_times_apart(self, workbook, csv):
        book, signs = workbook({"A": LINE.assign(x=LINE["x"] / 100)}), csv(LINE.assign(x=[f"{x}%" for x in LINE["x"]]))
        for fitted, new in ((book, signs), (signs, book)):
            with pytest.raises(bg.InputError, match="not written as the fitted data was"):
                bg.predict(least_squares(fitted), new)
        assert bg.predict(least_squares(signs), {"x": [4]})["mean"][0] == pytest.approx(8.2, abs=0.1)

    def test_a_small_file_cannot_fill_the_memory(self, workbook, tmp_path, monkeypatch):
        monkeypatch.setattr(files, "ALWAYS_FEW_BYTES", 2**20)
        (tmp_path / "vast.csv.xz").write_bytes(lzma.compress(b"x,y\n" + b"1,2\n" * 2**19, preset=0))
        with pytest.raises(bg.InputError, match="unpacks to more than 1 MB"):
            load(tmp_path / "vast.csv.xz")
        assert len(load(workbook({"A": LINE}, lambda book: book["A"].cell(1_048_576, 1, "A note"))).rows) == 5
        with pytest.raises(bg.InputError, match="reaches cell XFD1048576"):
            load(workbook({"A": LINE}, lambda book: book["A"].cell(1_048_576, 16_384, "A note")))
