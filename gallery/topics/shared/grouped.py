"""What a regression becomes when its formula has group terms: another model, other methods and another page."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bayes_gallery import algorithms
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.multilevel import blocks, density, gaussian, likelihood, peak, plain, starts, whitened
from bayes_gallery.inference.regression.likelihoods import LIKELIHOODS
from bayes_gallery.inference.samplers import independence
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.topic import Method, Promise, Variant, from_models, on_target
from bayes_gallery.topics.judges.multilevel import at_maximum
from bayes_gallery.topics.shared import many_effects, regression_notices

STORY = """Rows that share a group share something that the predictors do not hold. A multilevel model gives each group
its own effects, and draws them from one population whose spread is learnt too. A group with few rows is then pulled
towards the others, and a group with many is left nearly where its rows put it.

The effects and their spread are bound together: a small sd allows only small effects. Samplers that update one given
the other can stick in that funnel. The ones here move the sd and the effects together."""

EFFECTS = [
    r"\eta_i = \mathbf{x}_i^\top \mathbf{w} + \sum_f \mathbf{z}_{f i}^\top \mathbf{b}_{f, g} + \text{offset}_i \qquad"
    r" g\text{: row}\ i\text{'s group in the factor}\ f",
    r"\text{effect}\ \mathbf{b}_{f, g} \sim \mathrm{Normal}(0,\ \Sigma_f) \qquad"
    r" \Sigma_f = \Lambda_f \Lambda_f^\top \qquad"
    r" \text{sds} \sim \mathrm{HalfStudentT}_4 \qquad \text{correlations} \sim \mathrm{LKJ}(1)",
    r"\text{latent}\ \mathbf{u} = (\mathbf{w}, \mathbf{b}) \qquad A = [X\ Z] \qquad"
    r" \theta\text{: the log sds and partial correlations} \qquad"
    r" P(\theta)\text{: the prior's precision of}\ \mathbf{u}",
]
GIVEN_SCALES = (
    r"Q = A^\top A / \sigma^2 + P(\theta) = L L^\top \qquad"
    r" \text{shift}\ \mathbf{s} = L^{-1} (A^\top \mathbf{r} / \sigma^2 + P \mathbf{m}) \qquad"
    r" \mathbf{u} \mid \sigma, \theta = L^{-\top} (\mathbf{s} + \mathbf{z}),\ \mathbf{z} \sim \mathrm{Normal}(0, I)"
)
INTEGRATED = (
    r"p(\sigma, \theta \mid \mathbf{y}) \propto p(\sigma, \theta)\ \sigma^{-n} \frac{\sqrt{\det P}}{\det L}"
    r" \exp(-D / 2) \qquad D = \mathbf{r}^\top \mathbf{r} / \sigma^2 + \mathbf{m}^\top P \mathbf{m}"
    r" - \mathbf{s}^\top \mathbf{s}"
)
MARGINAL = Algorithm(
    "Metropolis-Hastings",
    [
        gaussian.marginal,
        gaussian.sample_scales,
        starts.starts_of,
        gaussian.integrate_out,
        gaussian.draw_block,
        blocks.conditional,
        independence.independence,
    ],
    [r"\mathbf{r} = \mathbf{y} \qquad \mathbf{m}\text{: the prior's mean}", GIVEN_SCALES, INTEGRATED],
)
COLLAPSED = Algorithm(
    "Gibbs sampling",
    [gaussian.collapsed_sweep, gaussian.residuals_of, gaussian.integrate_out, gaussian.draw_block, blocks.blocks_of],
    [
        r"\text{for each block of}\ \mathbf{u}\text{:} \qquad \mathbf{r} = \mathbf{y} - \text{the other blocks' part}",
        GIVEN_SCALES,
        INTEGRATED,
    ],
)
PLAIN = Algorithm(
    "Gibbs sampling",
    [plain.gibbs_sweep, plain.density_of_scales, plain.carry_along],
    [
        GIVEN_SCALES,
        r"\text{centred:}\ \sigma, \theta \mid \mathbf{w}, \mathbf{b}, \mathbf{y} \qquad"
        r" \text{non-centred:}\ \sigma, \theta \mid \mathbf{w}, \Lambda^{-1} \mathbf{b}, \mathbf{y}",
    ],
)
WHITENED = Algorithm(
    "Hamiltonian Monte Carlo",
    [
        whitened.update_block,
        whitened.density_in_z,
        whitened.density_in_theta,
        whitened.given_for,
        whitened.fit_parabolas,
    ],
    [
        r"\log p(y_i \mid \eta_i) \approx a_i \eta_i - W_i \eta_i^2 / 2 \qquad Q = A^\top W A + P(\theta) = L L^\top",
        r"\text{shift}\ \mathbf{s} = L^{-1} (A^\top (\mathbf{a} - W \eta_{\text{others}}) + P \mathbf{m}) \qquad"
        r" \mathbf{u} = L^{-\top} (\mathbf{s} + \mathbf{z})",
        r"p(\mathbf{z}, \theta \mid \mathbf{y}) \propto"
        r" \frac{p(\mathbf{y} \mid \mathbf{u})\ p(\mathbf{u} \mid \theta)\ "
        r"p(\theta)}{\det L} \qquad \mathbf{z} \mid \theta\ \text{by NUTS} \qquad"
        r" \theta \mid \mathbf{z}\ \text{by slice sampling}",
    ],
)
MAXIMUM_LIKELIHOOD = Method(
    likelihood.maximum_likelihood,
    "maximum likelihood, with any group effects integrated out by Laplace's method",
    Promise("optimum", at_maximum),
    algorithm=Algorithm(
        "Optimisation",
        [likelihood.peak_from, peak.climb, peak.expansion],
        [
            r"\hat{\mathbf{b}} = \text{the peak of}\ p(\mathbf{y}, \mathbf{b}) \qquad"
            r" Q = -\nabla \nabla \log p(\mathbf{y}, \hat{\mathbf{b}}) \qquad"
            r" p(\mathbf{y}) \approx \frac{p(\mathbf{y}, \hat{\mathbf{b}})}{\sqrt{\det (Q / 2 \pi)}}"
        ],
    ),
)
NUTS = Method(
    on_target(nuts, density.target), "NUTS on the non-centred form", on_request=True, algorithm=algorithms.NUTS
)
GAUSSIAN_METHODS = {
    "marginal": Method(
        gaussian.marginal, "the scales with all else integrated out, and then the rest", algorithm=MARGINAL
    ),
    "collapsed-gibbs": Method(gaussian.collapsed_gibbs, "collapsed Gibbs, a factor at a time", algorithm=COLLAPSED),
    **{
        f"{form}-gibbs": Method(
            partial(plain.plain_gibbs, form == "centred"),
            f"plain Gibbs on the {form} form",
            on_request=True,
            algorithm=PLAIN,
        )
        for form in ("centred", "non-centred")
    },
}
OTHER_METHODS = {
    "whitened": Method(
        whitened.whitened_gibbs, "NUTS within Gibbs, whitened by a Gaussian approximation", algorithm=WHITENED
    )
}


def parts(family: str, observation: Sequence[str]) -> dict[str, Any]:
    """The fields of a topic for this family with groups. `observation` is its likelihood, in LaTeX."""
    is_gaussian = family == "linear"
    return {
        "story": STORY,
        "mathematics": [*observation, *EFFECTS],
        "model": from_models("multilevel") if is_gaussian else from_models(family.replace("-", "_"), "with_groups"),
        "methods": (GAUSSIAN_METHODS if is_gaussian else OTHER_METHODS)
        | {"maximum-likelihood": MAXIMUM_LIKELIHOOD, "nuts": NUTS},
        "steps": [density.log_joint, LIKELIHOODS[family]],
        "closed_form": None,
        "target": density.target,
        "log_likelihood": density.log_likelihoods,
        "compared": many_effects.compared,
        "gated": many_effects.gated,
        "omissions": many_effects.omissions,
        "length": many_effects.length,
        "answer": None,
        "figures": None,
        "notices": regression_notices.in_general,
    }


def is_multilevel(problem: Regression) -> bool:
    """A linear model whose prior the user has made other than conjugate is fitted as one with no groups."""
    return bool(problem.groupings) or (problem.family.is_gaussian and bool(problem.own))


def with_groups(family: str, observation: str) -> Variant:
    return Variant("with group terms", is_multilevel, parts(family, [observation]))
