"""Two sets of draws side by side, in the user's units."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.agreement.quantities import Quantities

FIGURES = ("mean", "sd", "q5", "median", "q95")


def _figures(run: Quantities) -> np.ndarray:
    draws = np.sort(run.draws.reshape(len(run.names), -1))
    return np.vstack([draws.mean(axis=1), draws.std(axis=1), np.quantile(draws, [0.05, 0.5, 0.95], axis=1)])


@np.errstate(all="ignore")
def side_by_side(a: Quantities, b: Quantities, equal: np.ndarray) -> pd.DataFrame:
    """`shift` is the mean of a less that of b, in sds of b, and `sd_ratio` is a's over b's. The largest come first.

    Both are left blank for the quantities that are `equal` constants.
    """
    first, second = _figures(a), _figures(b)
    shift, ratio = np.where(equal, np.nan, [(first[0] - second[0]) / second[1], first[1] / second[1]])
    columns = {
        f"{figure}_{side}": values
        for side, figures in (("a", first), ("b", second))
        for figure, values in zip(FIGURES, figures, strict=True)
    }
    table = pd.DataFrame({"quantity": a.names, "shift": shift, "sd_ratio": ratio} | columns)
    return table.iloc[np.argsort(-np.fmax(np.abs(shift), np.abs(np.log(ratio))), kind="stable")].reset_index(drop=True)


def as_text(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each side of each quantity, with enough digits to show a hundredth of an sd."""
    rows = []
    for row in summary.to_dict("records"):
        sd, size = min(row["sd_a"], row["sd_b"]), max(abs(row["mean_a"]), abs(row["mean_b"]))
        digits = int(np.clip(3 + np.log10(size / sd), 3, 12)) if sd > 1e-14 * size > 0 and size < np.inf else 6
        first, second = (
            [f"{row[f'{figure}_{side}']:.{3 if figure == 'sd' else digits}g}" for figure in FIGURES] for side in "ab"
        )
        change = [f"{row['shift']:+.2f}", f"{row['sd_ratio']:.2f}"]
        rows += [[row["quantity"], "A", *first, *(text * ("nan" not in text) for text in change)]]
        rows += [["", "B", *second, "", ""]]
    return pd.DataFrame(rows, columns=["quantity", "side", "mean", "sd", "5%", "median", "95%", "shift", "sd ratio"])


def as_records(summary: pd.DataFrame) -> list[dict[str, Any]]:
    """For JSON, which has no NaN or infinity."""
    return [
        {str(name): value if isinstance(value, str) or np.isfinite(value) else None for name, value in row.items()}
        for row in summary.to_dict("records")
    ]
