"""The judges of `polynomial`, against SciPy's solvers."""

import numpy as np
import scipy.linalg
from scipy.special import softmax

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.curve import Curve
from bayes_gallery.inference.regression import polynomial
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared.neighbours import nearby


def judge_least_squares(fit: Fit, case: Case) -> Verdict:
    """Ridge is least squares with a row of √λ for each weight. LAPACK solves that by pivoted QR, with no SVD."""
    problem: Curve = case.problem
    design, penalty = problem.design, problem.penalty * (fit.name == "ridge")
    rows = np.vstack([design, np.sqrt(penalty) * np.eye(problem.degree + 1)])
    wanted = np.append(problem.outcome, np.zeros(problem.degree + 1))
    theirs = scipy.linalg.lstsq(rows, wanted, cond=len(design) * np.finfo(float).eps, lapack_driver="gelsy")[0]
    ours = fit.estimate.values["weight"][0, 0]
    allowed = 1e-8 + 1e-13 * np.linalg.norm(theirs)  # rounding grows with the weights, where they cancel
    return reproduces(
        "Its fitted values (in sds)", design @ ours, design @ theirs, "those of SciPy's QR solver", allowed
    )


def judge_smoother(fit: Fit, case: Case) -> Verdict:
    from scipy import stats

    problem: Curve = case.problem
    x, y, grid, values = problem.x, problem.observed, np.linspace(*problem.span, 101), fit.estimate.values
    if "gaussian_width" in values:
        theirs = softmax(stats.norm.logpdf(grid[:, None], x, values["gaussian_width"].item()), axis=1) @ y
        source = "an average weighted by SciPy's normal density"
    else:
        count, width = (
            values.get(name, np.array(least)).item() for name, least in (("neighbours", 1), ("uniform_width", 0))
        )
        theirs = np.array([y[near].mean() for near in nearby(x[:, None], grid[:, None], count, width)])
        source = "the average of the rows that SciPy's k-d tree finds"
    return reproduces("Its curve", polynomial.smoothed(values, grid), theirs, source, 1e-8 * np.abs(y).max())
