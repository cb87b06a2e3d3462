"""The judge of `lda` on a corpus that is too large for its chains to mix."""

import numpy as np

from bayes_gallery.agreement.averages import Average, above, clears
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict, all_of, holds
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.study import Fit
from bayes_gallery.topic import Promise
from bayes_gallery.topics.shared.topic_models import SAME_TOPIC, stability

SAME_SCORE = 0.02  # nats a token between chains: 2% in perplexity


def _judge_prediction(fit: Fit, case: Case) -> Verdict:
    problem = fit.problem
    held_out, uses = problem.held_out, problem.counts.sum(axis=0) + problem.eta
    chains = [{name: array[c] for name, array in fit.estimate.values.items()} for c in range(fit.shape[0])]
    cells = np.array([collapsed.held_out_likelihood(held_out, chain) for chain in chains])
    plain, share = np.log(uses / uses.sum())[held_out.indices], held_out.data / held_out.sum()
    scores, baseline = cells @ share, plain @ share
    errors = np.sqrt((cells - plain - (scores - baseline)[:, None]) ** 2 @ share**2)  # from which tokens were held out
    finding = (
        f"On {held_out.sum():,} held-out tokens its perplexity is {np.exp(-scores.mean()):,.0f}, against"
        f" {np.exp(-baseline):,.0f} with no topics."
    )
    margins = above("its gain", Average(scores - baseline, errors), 5 * SAME_SCORE)
    verdict = clears([margins], finding, remedy="Too few tokens are held out to tell; use a larger corpus.")
    if "climb" not in fit.estimate.details:  # an optimiser's draws all come from one solution
        return verdict
    recurring = int((stability(fit.aligned["topic_word"]) >= SAME_TOPIC).sum())
    return all_of(
        verdict,
        holds(
            np.ptp(scores) < SAME_SCORE,
            f"The chains' perplexities differ by {np.expm1(np.ptp(scores)):.1%} (limit {SAME_SCORE:.0%}).",
        ),
        holds(
            recurring >= problem.topics / 3,
            f"{recurring} of {problem.topics} topics recur in every chain (at least a third must).",
        ),
    )


PREDICTIVE = Promise("predictive", _judge_prediction)
"""It predicts held-out words at least 10% better than word frequencies do, and its chains do so alike."""
