"""Latent Dirichlet allocation explains each document as a blend of a few topics, each a distribution over words.
Collapsed Gibbs sampling moves one token at a time to a topic that suits both its word and its document. On a small
corpus `lockstep` is faster: it makes a different move, which changes topic more often, in many chains at once.
Variational EM works with expected counts, and is deterministic but too sure of itself.

On a real corpus the posterior has many modes, even after relabelling, and no sampler visits them all. So the verdict is
given on a corpus small enough for PyMC, and a large one is judged by how well it predicts held-out words, and by which
topics recur from chain to chain. Because PyMC is slow here, the tolerance is 0.2 posterior sd and not the usual 0.1.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_gallery.agreement.promises import variational
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.passages import passages
from bayes_gallery.data.problems.corpus import Corpus, read_corpus
from bayes_gallery.data.readers.text import Documents
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda.lockstep import REPLICAS, lockstep, lockstep_sweep
from bayes_gallery.inference.lda.variational import assign, em_step, expected_log, update_documents, variational_em
from bayes_gallery.topic import After, Example, Method, Ranged, Topic, from_models
from bayes_gallery.topics.judges import lda as judges
from bayes_gallery.topics.pages import lda as page
from bayes_gallery.topics.shared import topic_models


def load(
    data: Any = None,
    topics: int | str | None = None,
    alpha: float | None = None,
    eta: float | None = None,
    text: str | None = None,
    stop_words: Any = "english",
    vocabulary: int = 20_000,
    sheet: str | None = None,
) -> Corpus:
    """
    data: a folder of files, a file with one document a line, or a table; the default is a small bundled corpus
    topics: how many (10; 3 on the default corpus), or a range such as 5-40 to rank by held-out likelihood
    alpha: the Dirichlet concentration of a document's topics; the default is 3 / topics, at most 1
    eta: the Dirichlet concentration of a topic's words; the default is 100 / words, at most 1
    text: the column that holds the documents, if the data is a table
    stop_words: 'english', 'none', or a file of words to leave out
    vocabulary: keep at most this many of the commonest words
    sheet: which sheet of a workbook to read
    """
    source, usual = ("state-of-the-union-small", 3) if data is None else (data, 10)
    problem = read_corpus(source, text, usual if topics is None else topics, alpha, eta, stop_words, vocabulary, sheet)
    question = f"What are the documents of {problem.source} about?"
    return problem.as_featured() if data is None else replace(problem, question=question)


def full_corpus() -> Corpus:
    documents = Documents(list(passages()["text"]), list(passages().index), "every State of the Union message")
    problem = load(documents, topics=20, vocabulary=5_000).split(np.random.default_rng(0))
    return replace(problem, question=f"On the full corpus: {problem.counts.sum():,} tokens, with a tenth more held out")


def tiny_corpus() -> Corpus:
    return load(np.full((3, 4), 3), topics=2)


CONDITIONAL = r"(n_{dk} + \alpha)\, \frac{n_{wk} + \eta}{n_k + V \eta}"
PARAMETERS = (
    r"\boldsymbol{\phi}_k \mid z \sim \mathrm{Dirichlet}(\eta + n_{\cdot k}) \qquad"
    r" \boldsymbol{\theta}_d \mid z \sim \mathrm{Dirichlet}(\alpha + n_{d \cdot})"
)
GIBBS = Algorithm(
    "Gibbs sampling",
    [collapsed.gibbs_sweep, collapsed.draw_parameters],
    [rf"p(z_{{di}} = k \mid \text{{the rest}}) \propto {CONDITIONAL}", PARAMETERS],
)
LOCKSTEP = Algorithm(
    "Metropolis-Hastings",
    [lockstep_sweep, lockstep],
    [
        rf"T_0 = 0 \qquad T_{{k+1}} = T_k + {CONDITIONAL} \qquad \text{{the tower, for}}\ K\ \text{{topics}}",
        r"h \sim \mathrm{Uniform}(T_z,\ T_{z+1}) \qquad s \sim \mathrm{Uniform}(3/8,\ 5/8)",
        r"h \leftarrow (h + s\, T_K)\ \text{modulo}\ T_K \qquad z \leftarrow k\ \text{such that}\ T_k \le h < T_{k+1}",
        PARAMETERS,
    ],
)
VARIATIONAL = Algorithm(
    "Variational inference",
    [em_step, update_documents, assign, expected_log, variational_em],
    [
        r"q(\boldsymbol{\theta}_d) = \mathrm{Dirichlet}(\boldsymbol{\gamma}_d) \qquad"
        r" q(\boldsymbol{\phi}_k) = \mathrm{Dirichlet}(\boldsymbol{\lambda}_k)",
        r"q(z_{di} = k) \propto \exp(\mathrm{E}[\log \theta_{dk}] + \mathrm{E}[\log \phi_{kw}])",
        r"\gamma_{dk} = \alpha + \mathrm{E}[n_{dk}] \qquad \lambda_{kw} = \eta + \mathrm{E}[n_{wk}]",
    ],
)
topic = Topic(
    name="lda",
    title="Latent Dirichlet allocation",
    question="What have American presidents talked about, and when?",
    order=4,
    story=__doc__,
    mathematics=[
        r"\text{topic}\ k\text{'s words}\ \boldsymbol{\phi}_k \sim \mathrm{Dirichlet}(\eta) \qquad"
        r" \text{document}\ d\text{'s topics}\ \boldsymbol{\theta}_d \sim \mathrm{Dirichlet}(\alpha)",
        r"\text{token}\ i\text{'s topic}\ z_{di} \sim \mathrm{Categorical}(\boldsymbol{\theta}_d) \qquad"
        r" \text{its word}\ w_{di} \sim \mathrm{Categorical}(\boldsymbol{\phi}_{z_{di}})",
    ],
    load=load,
    model=from_models("lda"),
    methods={
        "gibbs": Method(collapsed.gibbs, "collapsed Gibbs sampling", algorithm=GIBBS),
        "lockstep": Method(
            lockstep, f"Suwa's shifted-tower move in {REPLICAS} replicas at once", algorithm=LOCKSTEP, preferred=True
        ),
        "variational": Method(
            variational_em,
            "variational EM",
            variational(from_models("lda", "bound"), "gamma", "lambda_"),
            algorithm=VARIATIONAL,
        ),
    },
    tolerance=0.2,
    log_likelihood=collapsed.log_likelihood,
    labels=Labels("topic", topic_models.tokens_explained),
    length=topic_models.length,
    too_large=topic_models.too_large,
    examples={
        "full": Example(
            full_corpus,
            {
                "gibbs": Method(collapsed.gibbs, "collapsed Gibbs sampling", judges.PREDICTIVE, algorithm=GIBBS),
                "variational": Method(variational_em, "variational EM", judges.PREDICTIVE, algorithm=VARIATIONAL),
            },
        )
    },
    answer=page.answer,
    figures=page.figures,
    checks=page.checks,
    after=After(topic_models.read_again, page.answer, page.topics_and_documents),
    settled=topic_models.settled,
    never_mixes=topic_models.never_mixes,
    summary=topic_models.summary,
    predict=topic_models.predict,
    ranged=Ranged("topics", topic_models.held_out_score, "the likelihood of held-out tokens"),
    for_calibration=tiny_corpus,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
