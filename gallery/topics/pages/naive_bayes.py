"""The page of `naive-bayes`. All of it comes from a filter that never saw the messages it is shown on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.classes import folds
from bayes_gallery.data.problems.messages import Messages
from bayes_gallery.data.readers.words import count_words
from bayes_gallery.inference import naive_bayes
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, Exhibit, canvas, exhibit, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.shared import scoring

EXAMPLE = "You have won a free holiday! Call now to claim your prize"
MOST_ADDED, MOST_BARS = 40, 14


class Filter:
    """A fit with a fifth of each class held out. The rarest class is the one to catch, and the commonest its rival."""

    def __init__(self, problem: Messages) -> None:
        test = folds(problem.label, 5) == 0
        known = np.flatnonzero(problem.counts[~test].sum(axis=0))
        known = known if known.size else np.arange(len(problem.words))
        counts, self.words = problem.counts[:, known], np.array(problem.words)[known]
        self.classifier = naive_bayes.fit_counts(counts[~test], problem.label[~test], problem.smoothing)
        self.counts, self.truth, self.classes = counts[test], problem.label[test], problem.classes
        self.probability = naive_bayes.probabilities(self.classifier, self.counts)
        self.caught, self.rival = np.argsort(np.bincount(problem.label), kind="stable")[[0, -1]]
        self.name = self.classes[self.caught]
        self.prior_odds, self.word_odds = (logs[self.caught] - logs[self.rival] for logs in self.classifier)
        self.innocent = np.argsort(self.word_odds, kind="stable")[:MOST_ADDED]

    @property
    def testable(self) -> bool:
        return bool((self.truth == self.caught).any())

    def table(self) -> pd.DataFrame:
        size = len(self.classes)
        cells = size * self.truth + self.probability.argmax(axis=1)
        confusion = np.bincount(cells, minlength=size**2).reshape(size, size)
        right, actual, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
        with np.errstate(invalid="ignore"):
            rates = {"precision": right / called, "recall": right / actual}
        return pd.DataFrame({"class": self.classes, "held out": actual, "called so": called, "rightly": right, **rates})

    def recall_after(self, added: np.ndarray) -> np.ndarray:
        """The share of the held-out rare class that is still caught, with the first 0, 1, 2, … of these words added."""
        log_share, log_word = self.classifier
        padding = np.vstack([np.zeros(len(log_word)), log_word[:, added].T.cumsum(axis=0)])
        scores = log_share + self.counts[self.truth == self.caught] @ log_word.T + padding[:, None]
        return np.asarray((scores.argmax(axis=2) == self.caught).mean(axis=1))


def answer(study: Study) -> str:
    made = Filter(study.problem)
    if not made.testable:
        return f"There is only one message of {made.name}, so none can be held out to test on."
    row, recall = made.table().iloc[made.caught], made.recall_after(made.innocent[:10])
    return (
        f"Of {made.truth.size:,} held-out messages it catches {row['rightly']} of the {row['held out']} that are"
        f" {made.name} ({row['recall']:.0%}) and wrongly flags {row['called so'] - row['rightly']}; with"
        f" {recall.size - 1} well-chosen words added to each, it catches {recall[-1]:.0%}."
    )


def _word_by_word(made: Filter, message: np.ndarray, added: int = 0) -> Any:
    """A waterfall from the prior odds to the message's. `message` lists a word's number once for each use."""
    used = np.array(list(dict.fromkeys(message)), dtype=int)
    evidence = np.bincount(message, minlength=made.words.size)[used] * made.word_odds[used]
    kept = np.sort(np.argsort(-np.abs(evidence))[:MOST_BARS])
    names, steps = ["(the prior)", *made.words[used[kept]]], [made.prior_odds, *evidence[kept]]
    if kept.size < used.size:
        names.append(f"({used.size - kept.size} more)")
        steps.append(evidence.sum() - evidence[kept].sum())
    names += [f"+ {word}" for word in made.words[made.innocent[:added]]]
    steps += list(made.word_odds[made.innocent[:added]])
    ends = np.cumsum(steps)
    figure, axes = canvas()
    axes.use_sticky_edges = False
    shades = [GREY, *(PALETTE[1] if step > 0 else PALETTE[0] for step in steps[1:])]
    axes.bar(range(ends.size), steps, bottom=ends - steps, color=shades)
    axes.hlines(ends[:-1], np.arange(ends.size - 1) - 0.4, np.arange(1, ends.size) + 0.4, color=INK, linewidth=0.6)
    axes.axhline(0, color=INK, linewidth=1)
    axes.set_xticks(range(ends.size), [name[:20] for name in names], rotation=50, ha="right", rotation_mode="anchor")
    axes.set_ylabel(f"log odds of {made.name} over {made.classes[made.rival]} (nats)")
    favoured = made.name if ends[-1] > 0 else made.classes[made.rival]
    axes.set_title(f"The log odds end at {ends[-1]:+.1f}, in favour of {favoured}")
    return figure


def precision_and_recall(made: Filter) -> Iterator[Exhibit]:
    caption = "Precision is the share of those called so that really are. Recall is the share of the class found."
    yield exhibit("Held-out precision and recall", made.table().round(3), caption)
    stated, real = made.probability[:, made.caught], made.truth == made.caught
    order = np.argsort(-stated, kind="stable")
    last_of_ties = np.flatnonzero(np.append(np.diff(stated[order]) < 0, True))
    found = real[order].cumsum()[last_of_ties]
    figure, axes = canvas(height=3.1)
    precision = found / (last_of_ties + 1)
    axes.step(np.append(0, found / real.sum()), np.append(precision[0], precision), where="pre")
    row = made.table().iloc[made.caught]
    axes.scatter(row["recall"], row["precision"], 40, INK, zorder=3)
    axes.set(xlabel=f"recall of {made.name}", ylabel="precision", ylim=(0, 1.05))
    caption = "A lower threshold catches more, and flags more by mistake. The dot is taking the likeliest class."
    yield exhibit("Moving the threshold", figure, caption)


def poisoning(made: Filter, message: np.ndarray) -> Iterator[Exhibit]:
    rival = made.classes[made.rival]
    yield slider(
        "Bayesian poisoning",
        "innocent words added",
        ((added, _word_by_word(made, message, added)) for added in range(0, min(8, made.innocent.size) + 1, 2)),
        f"The same message, followed by the words that most favour {rival}. It says what it said before.",
        start=-1,
    )
    rng, usual = np.random.default_rng(0), np.exp(made.classifier.log_word[made.rival])
    blind = np.mean([made.recall_after(rng.choice(usual.size, MOST_ADDED, p=usual)) for _ in range(50)], axis=0)
    figure, axes = canvas(height=3.1)
    chosen = made.recall_after(made.innocent)
    axes.plot(chosen, color=PALETTE[1], label=f"the words that most favour {rival}")
    axes.plot(blind, "--", color=PALETTE[0], label=f"words drawn at random from {rival}")
    axes.set(xlabel="words added to each message", ylabel=f"share of {made.name} still caught", ylim=(-0.02, 1.02))
    axes.legend()
    caption = (
        f"With {made.innocent.size} words added, the filter catches {chosen[-1]:.0%} if the attacker knows its"
        f" counts, and {blind[made.innocent.size]:.0%} if the attacker only pastes in ordinary text."
    )
    yield exhibit("How many words it takes", figure, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    made = Filter(study.problem)
    if not made.testable:
        return
    if study.problem.featured:
        row, which = count_words([EXAMPLE], made.words.tolist())[0], f"A made-up message: “{EXAMPLE}”."
    else:
        real = np.flatnonzero(made.truth == made.caught)
        row = made.counts[[real[np.argsort(made.probability[real, made.caught])[real.size // 2]]]]
        which = f"A typical held-out message of {made.name}."
    message = np.repeat(row.indices, row.data)
    caption = f"{which} Each bar starts where the last one ended, and rises if its word favours {made.name}."
    yield exhibit("Each word's log odds in a message", _word_by_word(made, message), caption)
    yield from precision_and_recall(made)
    yield from poisoning(made, message)


def checks(study: Study) -> Iterator[Exhibit]:
    if (made := Filter(study.problem)).testable:
        wrong = made.probability.argmax(axis=1) != made.truth
        mistakes = {"mistakes expected": np.sum(1 - made.probability.max(axis=1)), "made": wrong.sum()}
        table = scoring.scores(made.probability, made.truth) | mistakes
        caption = (
            "On the held-out messages. If its probabilities were honest, the filter would make about as many mistakes"
            " as it expects. Treating related words as independent can make it too sure."
        )
        yield exhibit("Is it as sure as it should be?", pd.DataFrame([table]).round(3), caption)
