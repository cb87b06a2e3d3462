"""What the regressions whose family has parameters of its own share."""

from typing import Any

from bayes_gallery import algorithms
from bayes_gallery.agreement.promises import laplace
from bayes_gallery.inference.multilevel import density
from bayes_gallery.inference.regression import extended
from bayes_gallery.inference.regression.likelihoods import LIKELIHOODS
from bayes_gallery.topic import Method, from_models, general_samplers
from bayes_gallery.topics.pages.regression_checks import checks
from bayes_gallery.topics.shared import grouped, regression, regression_notices
from bayes_gallery.topics.shared.outcomes import PREDICTIONS
from bayes_gallery.topics.shared.regression_after import after

METHODS = {
    "independence": Method(
        extended.sample,
        "independence Metropolis from the Laplace fit, or NUTS where that would stick",
        algorithm=algorithms.INDEPENDENCE._replace(steps=[extended.sample, *algorithms.INDEPENDENCE.steps]),
    ),
    "laplace": Method(extended.approximate, "Laplace's approximation", laplace(), algorithm=algorithms.LAPLACE),
    "maximum-likelihood": grouped.MAXIMUM_LIKELIHOOD,
    "nuts": general_samplers(extended.target)["nuts"],
}


def parts(family: str, observation: str) -> dict[str, Any]:
    """The fields of its topic. `observation` is its likelihood and its own parameters' priors, in LaTeX."""
    predictor = r"\eta_i = \mathbf{x}_i^\top \mathbf{w}" + r" + \log t_i \qquad t_i\text{: the exposure}" * (
        "binomial" in family
    )
    prior = algorithms.CAUCHY_BY_SHARES if family == "ordinal" else algorithms.WIDE_CAUCHY
    return {
        "name": family,
        "mathematics": [observation, predictor, algorithms.ORTHOGONAL, prior],
        "model": from_models(family.replace("-", "_")),
        "methods": METHODS,
        "variant": grouped.with_groups(family, observation),
        "steps": [LIKELIHOODS[family], density.log_joint, extended.curvature],
        "target": extended.target,
        "log_likelihood": density.log_likelihoods,
        "too_large": regression.too_large,
        "checks": checks,
        "notices": regression_notices.in_general,
        "after": after(family),
        "predict": PREDICTIONS[family].predict,
    }
