"""Name whatever a comparison left out, and say whether that bars agreement."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bayes_gallery.agreement.comparison import Omission
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.topic import Topic

ADVICE = "Return every free variable of the model. If some are integrated out on purpose, set `variables` to the rest."


def named_in(verdict: Verdict, omissions: Iterable[Omission]) -> Verdict:
    """A name that is in several omissions gets the reason of the first."""
    for candidates, why, bars_agreement, *_ in omissions:
        names = [name for name in candidates if name not in verdict.unchecked]
        verdict = verdict.leaving_out(names, why.format(it="it" if len(names) == 1 else "them"), bars_agreement)
        if names and bars_agreement and verdict.status == "inconclusive":
            verdict = replace(verdict, advice=ADVICE)
    return verdict


def between(topic: Topic, problem: Problem, ours: Estimate, theirs: Values) -> Sequence[Omission]:
    """What goes unchecked when a method's draws are held against the reference's, or against a simulated truth."""
    if topic.omissions:
        return topic.omissions(problem, ours, theirs)
    own, other = (
        topic.reported(problem, {name: array[:1, :1] for name, array in run.items()}) for run in (ours.values, theirs)
    )
    absent, free = [name for name in other if name not in own], []
    if absent and topic.model:
        from bayes_gallery.engine.ppl.derived import derivation
        from bayes_gallery.engine.ppl.graphs import Graphs
        from bayes_gallery.engine.ppl.sampled import without_submodel

        graphs = Graphs(without_submodel(topic.model(problem)))
        determined = derivation(graphs, ours.values).determined
        free = [each.name for each in graphs.model.free_RVs if each.name not in determined]
    return [
        undetermined([name for name in absent if name in free]),
        Omission(absent, "the method does not return {it}"),
        Omission([name for name in own if name not in other], "only the method has {it}"),
    ]


def undetermined(names: Sequence[str]) -> Omission:
    return Omission(names, "what the sampler returns was not shown to determine {it}", bars_agreement=True)
