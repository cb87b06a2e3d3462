"""Rows that summarise others are left out where that is certain, refused where it is not, and never fitted unseen."""

import pytest

import bayes_gallery as bg
from bayes_gallery.catalogue import find

HEADER = "region,x,y,rate,year\n"
ROWS = "North,12,130,4.5,2020\nSouth,25,210,3.1,2020\nEast,31,175,6.2,2020\nWest,8,95,5.0,2020\n"
NUMBERS = "x,y\n" + "".join(f"{x},{x * x % 7 + 1}\n" for x in range(1, 11))  # the sums are 55 and 31


@pytest.fixture
def observed(tmp_path):
    def read(content):
        (tmp_path / "table.csv").write_text(content)
        return list(find("linear").load(tmp_path / "table.csv", "y ~ 1").observed)

    return read


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (HEADER + ROWS + "Total UK,19,610,4.7,2020\n", 6),
        (HEADER + ROWS + "Total (all regions),19,610,4.7,2020\n", 6),
        (HEADER + ROWS + "Total UK,78,622,4.7,2020\n", 6),
        (HEADER + ROWS + "UK total,99,800,4.7,2020\n", 6),
        (HEADER + ROWS + "Total,78,622,4.7,2020\n", 6),
        (HEADER + "Total,78,622,4.7,2020\n" + ROWS, 2),
        (HEADER + "All,76,610,4.7,2020\n" + ROWS, 2),
        (HEADER + "All,18,160,4.7,2020\n" + ROWS, 2),
        (HEADER + "All regions,76,610,4.7,2020\n" + ROWS, 2),
        (HEADER + ROWS + "Overall,76,610,4.7,2020\nMean,19,152.5,4.7,2020\n", 6),
        (HEADER + ROWS + "Overall,18,160,4.6,2020\nMean,19,152.5,4.7,2020\n", 6),
        (HEADER + ROWS + "Average,18,160,4.6,2020\n", 6),
        ("region,x,y\nWorld,60,75\nAsia,10,20\nAfrica,20,10\nEurope,30,45\n", 2),
        ("x,y\n10,20\n20,10\n30,45\n60,75\n", 5),
        ("y\n1\n2\n1\n1\n3\n1\n2\n1\n12\n", 10),
        ("rating,y\nGood,120\nPoor,130\nAverage,125\n", 4),
        ("sex,y\nM,12\nM,31\nF,25\nF,53\nTotal,37\nTotal,84\n", 6),
        ("g,y\nA,12\nB,31\nTotal,44\nA,25\nB,53\nTotal,80\n", 4),
        ("operation,y\nPartial,1\nPartial,2\nTotal,3\nPartial,5\n", 4),
    ],
)
def test_a_row_that_may_be_a_summary_is_named_and_the_way_forward_works(content, line, observed):
    with pytest.raises(bg.InputError, match=rf"line {line}\b.*delete the row.*rename it and move it to the middle"):
        observed(content)
    lines = content.splitlines()
    if sum(each.startswith(("Total,", "Mean,")) for each in lines[line:]) == 0:
        label, comma, rest = lines.pop(line - 1).partition(",")
        assert len(observed("\n".join(lines))) == len(lines) - 1
        lines.insert(2, f"Other,{rest}" if label[0].isalpha() else label + comma + rest)
        assert len(observed("\n".join(lines))) == len(lines) - 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (NUMBERS + "55,31\n", [x * x % 7 + 1 for x in range(1, 11)]),
        ("x,y\n1.25,20.5\n2.5,10.25\n3,45\n6.75,75.75\n", [20.5, 10.25, 45]),
        ("g,x,y\nAll,6.75,75.75\nA,1.25,20.5\nB,2.5,10.25\nC,3,45\n", [20.5, 10.25, 45]),
        ("g,x,y\nA,1.25,20.5\nB,2.5,10.25\nC,3,45\nOverall,6.75,75.75\nMean,2.25,25.25\n", [20.5, 10.25, 45]),
        ("g,y\nTotal,43\nM,12\nF,31\nTotal,78\nM,25\nF,53\n", [12, 31, 25, 53]),
        ("g,y\nBP,12\nTotal Energies,7\nShell,31\nEni,5\nTotal,55\n", [12, 7, 31, 5]),
        ("g;y\nA;1,234\nB;2,5\nC;3\nTotal;6,734\n", [1.234, 2.5, 3]),
        ("a,b,y\nN,p,1\nN,p,2\nN,p total,3\nN,q,4\nN,q total,4\nN total,,7\nS,r,5\nS total,,5\n", [1, 2, 4, 5]),
    ],
)
def test_a_certain_summary_is_left_out(content, expected, observed):
    assert observed(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2\n2,1\n3,4\n6,7\n",
        "x,y\n" + "".join(f"{2**i},{i % 4}\n" for i in range(11)),
        "x,y\n" + "".join(f"{100 / 2**i},{i % 4}\n" for i in range(11)),
        "x,y\n" + "1,-1\n-1,1\n" * 5 + "1,1\n1,1\n",
        HEADER + ROWS + "All Saints,14,150,4.7,2020\n",
        HEADER + "Total Energies,14,150,4.7,2020\n" + ROWS,
        "operation,y\nPartial,1\nTotal,1\nPartial,4\nPartial,2\nTotal,3\nTotal,5\nPartial,2\n",
        "type,y\nALL,12\nAML,31\nALL,25\nAML,14\nALL,53\n",
    ],
)
def test_ordinary_rows_are_all_kept(content, observed):
    assert len(observed(content)) == content.count("\n") - 1


def test_totals_past_the_limit_are_not_fitted(observed):
    with pytest.raises(bg.InputError, match="more than 2,000 totals"):
        observed("g,y\n" + "A,1\nB,2\nSubtotal,3\n" * 2_001)


def test_one_small_sum_among_many_columns_is_chance(observed):
    """As Texas's executions are, in statsmodels' cpunish."""
    counts = [37, 9, 6, 4, 3, 2, 2, 2, *[1] * 9]
    rows = [
        f"{y},{34453 + 97 * i},{16.7 - i / 2},{12.2 + i},{644 - 9 * i},{i % 2},{0.16 + i}\n"
        for i, y in enumerate(counts)
    ]
    assert observed("y,income,poverty,black,crime,south,degree\n" + "".join(rows)) == counts
