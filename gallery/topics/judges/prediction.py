"""The judges of `prediction`: the evidence in closed form, and a real round trip."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict, all_of, holds
from bayes_gallery.data.problems.characters import Characters
from bayes_gallery.engine.progress import stage
from bayes_gallery.inference.compression import mixing
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.study import Fit


def context_evidences(problem: Characters) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each order from 0 up: its contexts, and the log probability of all that followed each.

    This is the Dirichlet-multinomial formula on the whole text's counts, with no learning in it. A context is packed
    into a number, with its latest symbol in the lowest byte.
    """
    alpha, size = problem.smoothing, problem.symbols.size
    padded = np.append(np.zeros(problem.order, np.uint64), problem.symbols)
    grams, whole = np.zeros(size, np.uint64), alpha * problem.alphabet.size
    for order in range(problem.order + 1):
        grams |= padded[problem.order - order :][:size] << 8 * order
        distinct, counts = np.unique(grams, return_counts=True)
        contexts, starts = np.unique(distinct >> 8, return_index=True)
        seen = np.add.reduceat(gammaln(counts + alpha) - gammaln(alpha), starts)
        yield contexts, seen + gammaln(whole) - gammaln(np.add.reduceat(counts, starts) + whole)


def tree_evidence(problem: Characters) -> float:
    """The log of P(context) = ½ its own evidence + ½ Π P(its longer contexts), worked back to the empty one."""
    *shorter, (longer, weighted) = context_evidences(problem)
    for order, (contexts, own) in reversed(list(enumerate(shorter))):
        split = np.bincount(np.searchsorted(contexts, longer & (256**order - 1)), weighted)
        longer, weighted = contexts, np.logaddexp(own, split) - np.log(2)
    return float(weighted.item())


def judge_evidence(fit: Fit, case: Case) -> Verdict:
    """The product of the predictions, made one at a time, is the evidence."""
    problem: Characters = case.problem
    (ours,) = fit.values.values()
    if "bits_at_order" in fit.values:
        nats, source = [own.sum() for _, own in context_evidences(problem)], "the Dirichlet-multinomial evidence"
    else:
        nats, source = [tree_evidence(problem)], "the evidence summed over all trees"
    theirs = -np.array(nats) / np.log(2) / len(problem.text)
    return reproduces("Its bits per character", ours, theirs, f"{source}, from the whole text's counts,", 1e-7)


def judge_round_trip(fit: Fit, case: Case) -> Verdict:
    problem, coded = case.problem, fit.estimate.details["coded"].tobytes()
    with stage("prediction: decoding") as current:
        same = mixing.decompress(coded, Sampling.seeded(0, report=current.report)) == problem.raw
    information, rate = fit.estimate.details["bits"].sum() / 8, 8 * len(coded) / len(problem.text)
    over, allowed = len(coded) - information, mixing.HEADER + 2 + 1e-5 * information
    verdicts = [
        holds(same, f"Decoded afresh, its {len(coded):,} bytes give back {'the very' if same else 'another'} text."),
        holds(
            abs(over) <= allowed,
            f"They exceed its predictions' information content by {over:.1f} bytes, where {allowed:.1f} are allowed for"
            " the length and for rounding.",
        ),
    ]
    if not problem.featured:
        return all_of(*verdicts).leaving_out(["the file's size"], "no baseline can be beaten on every text")
    baseline = -tree_evidence(problem) / np.log(2) / len(problem.text)
    finding = f"That is {rate:.3f} bits a character; it must beat the Bayesian average over trees, at {baseline:.3f}."
    return all_of(*verdicts, holds(rate < baseline, finding))
