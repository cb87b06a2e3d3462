"""A straight line is the one model where everything can be seen. Least squares gives the best line; the posterior says
how far from it the truth might be, and so how far to trust a forecast.

Given the noise, the weights are Gaussian, and given the weights, the noise precision is Gamma. Gibbs sampling takes
turns between the two. It needs only the least-squares fit and its residual, so a draw costs the same for a million rows
as for ten. Both sides work with orthogonalised predictors, and report in the data's own units.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.agreement.closed_forms import flat_linear
from bayes_gallery.agreement.promises import optimum
from bayes_gallery.algorithms import ORTHOGONAL, Algorithm
from bayes_gallery.data.formulas.priors import LINEAR_SD
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.inference.regression import linear
from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, colour, exhibit
from bayes_gallery.study import Study
from bayes_gallery.topic import Method, Topic, from_models, general_samplers
from bayes_gallery.topics.pages.regression import band
from bayes_gallery.topics.pages.regression_checks import checks
from bayes_gallery.topics.shared import grouped, regression, regression_notices
from bayes_gallery.topics.shared.outcomes import NORMAL
from bayes_gallery.topics.shared.regression_after import after

LAST_GAMES = 2008


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    weights: str | None = None,
) -> Regression:
    """
    data: a table; the default is the men's Olympic 100 m to 2008
    formula: such as 'y ~ x + C(kind) + (1 | group)'
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    weights: the column that says how many identical rows each row stands for
    """
    if data is not None:
        return regression.question_for(
            read_regression("linear", data, formula, prior, reading=Reading(decimal, sheet), weights=weights)
        )
    games = read_table("olympic-men")
    games.frame = games.frame[games.frame["year"].astype(int) <= LAST_GAMES]
    games.notes.append(f"They are the Games up to {LAST_GAMES}.")
    problem = read_regression("linear", games, formula or "seconds ~ year", prior, weights=weights)
    return regression.question_for(problem) if formula else problem.as_featured()


def since(study: Study) -> pd.DataFrame:
    """The Games after the fit's last, with what it forecast for them."""
    later = read_table("olympic-men").frame.astype(float).query(f"year > {LAST_GAMES}")
    return later.join(NORMAL.curve(study.default, later))


def answer(study: Study) -> str:
    first, last = since(study).iloc[0], since(study).iloc[-1]
    return (
        f"To {LAST_GAMES}, winning times fell by {interval(-10 * study.default.pooled('coef')[:, 1])}"
        f" seconds a decade. The line forecast {first['mean']:.2f} s for {first.year:.0f}, when {first.seconds:.2f} was"
        f" run, and {last['mean']:.2f} s for {last.year:.0f}, when {last.seconds:.2f} was."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    if not study.problem.featured:
        return
    rows, later, years = study.problem.rows, since(study), np.arange(1892.0, 2030)
    figure, axes = canvas()
    band(axes, years, NORMAL.curve(study.default, pd.DataFrame({"year": years})), colour(study.default))
    axes.scatter(rows["year"], rows["seconds"], 18, INK, label="fitted Games", zorder=3)
    axes.scatter(later["year"], later["seconds"], 26, PALETTE[1], marker="D", label="run since", zorder=3)
    axes.set(xlabel="year", ylabel="winning time (seconds)")
    axes.legend()
    caption = (
        "The dark band is doubt about the line; the pale one adds the scatter of single races. The diamonds were not"
        " fitted."
    )
    yield exhibit("The line, and what was run since", figure, caption)

    table = later[["year", "seconds", "mean", "lower", "upper"]].round(2).astype({"year": int})
    slower = int((later["seconds"] > later["mean"]).sum())
    caption = (
        f"{slower} of these {len(later)} races were slower than forecast. A line must reach zero one day; sprinters"
        " will not."
    )
    names = ["year", "run (s)", "forecast (s)", "95% from", "to"]
    yield exhibit(f"The forecast from {LAST_GAMES}", table.set_axis(names, axis=1), caption)


GIBBS = Algorithm(
    "Gibbs sampling",
    [linear.gibbs_sweep, linear.weight_conditional, linear.noise_conditional, linear.summarise, linear.gibbs_sweeps],
    [
        r"\tau = 1/\sigma^2 \qquad P = \mathrm{diag}(1/s_j^2) \qquad \Lambda = P + \tau X^\top X",
        r"\mathbf{w} \mid \tau \sim"
        r" \mathrm{Normal}(\Lambda^{-1} (P \mathbf{m} + \tau X^\top \mathbf{y}),\ \Lambda^{-1})",
        r"\tau \mid \mathbf{w} \sim \mathrm{Gamma}(a + n/2,\ b + \mathrm{RSS}(\mathbf{w})/2)",
        r"\mathbf{w} = \hat{\mathbf{w}} + U \mathbf{u} \qquad \text{with axes}\ U\ \text{that make}\ U^\top \Lambda U\ "
        r"\text{diagonal}",
        r"g_j = (U^\top X^\top X U)_{jj} \qquad p_j = (U^\top P U)_{jj} \qquad"
        r" u_j \mid \tau \sim \mathrm{Normal}(p_j \tilde{m}_j / (p_j + \tau g_j),\ 1 / (p_j + \tau g_j)) \qquad"
        r" \tilde{\mathbf{m}} = U^{-1} (\mathbf{m} - \hat{\mathbf{w}})",
        r"\text{only with over}\ 0.6\, n\ \text{terms,} \qquad"
        r" \text{a Metropolis step on}\ p(\log \tau \mid \mathbf{y})"
        r"\ \text{comes first}",
    ],
)
LEAST_SQUARES = Algorithm(
    "Closed forms and exact draws",
    [linear.least_squares, linear.summarise],
    [r"X^\top X\, \hat{\mathbf{w}} = X^\top \mathbf{y} \qquad \hat{\sigma}^2 = \mathrm{RSS}(\hat{\mathbf{w}}) / n"],
)
topic = Topic(
    name="linear",
    title="Linear regression",
    question="How fast will the Olympic 100 m be won?",
    order=1,
    story=__doc__,
    mathematics=[
        r"y_i \sim \mathrm{Normal}(\mathbf{x}_i^\top \mathbf{w},\ \sigma^2) \qquad"
        r" \mathrm{RSS}(\mathbf{w}) = \sum_{i=1}^n (y_i - \mathbf{x}_i^\top \mathbf{w})^2",
        r"w_j \sim \mathrm{Normal}(m_j,\ s_j^2) \qquad 1/\sigma^2 \sim \mathrm{Gamma}(a,\ \text{rate}\ b)",
        ORTHOGONAL,
        rf"\text{{by default, with}}\ y\ \text{{standardised,}} \qquad m_j = 0 \qquad s_j = {LINEAR_SD:g}",
    ],
    load=load,
    model=from_models("linear"),
    closed_form=flat_linear,
    methods={
        "gibbs": Method(linear.gibbs, "Gibbs sampling", algorithm=GIBBS),
        "least-squares": Method(
            linear.least_squares, "least squares", optimum(linear.log_likelihood), algorithm=LEAST_SQUARES
        ),
        **general_samplers(linear.target),
    },
    variant=grouped.with_groups("linear", regression.NORMAL_NOISE),
    steps=[linear.log_density],
    target=linear.target,
    log_likelihood=linear.log_likelihood,
    too_large=regression.too_large,
    answer=answer,
    figures=figures,
    checks=checks,
    notices=regression_notices.on_linear,
    after=after("linear"),
    predict=NORMAL.predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
