"""Name whatever a comparison left out, and say whether that bars agreement."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.drawing import compared
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.topic import Omission, Topic

if TYPE_CHECKING:
    from bayes_gallery.graphs import Graphs

ADVICE = "Return every free variable of the model. If some are integrated out on purpose, set `variables` to the rest."


def named_in(verdict: Verdict, omissions: Iterable[Omission]) -> Verdict:
    """A name that is in several omissions gets the reason of the first."""
    for candidates, why, bars_agreement in omissions:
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
        compared(topic, problem, {name: array[:1, :1] for name, array in run.items()}) for run in (ours.values, theirs)
    )
    absent, undetermined = [name for name in other if name not in own], []
    if absent and topic.model:
        from bayes_gallery.derived import derivation
        from bayes_gallery.graphs import Graphs

        graphs = Graphs(topic.model(problem))
        determined = derivation(graphs, ours.values).determined
        undetermined = [each.name for each in graphs.model.free_RVs if each.name not in determined]
    return [
        _undetermined([name for name in absent if name in undetermined]),
        Omission(absent, "the method does not return {it}"),
        Omission([name for name in own if name not in other], "only the method has {it}"),
    ]


def _undetermined(names: Sequence[str]) -> Omission:
    return Omission(names, "what the sampler returns was not shown to determine {it}", bars_agreement=True)


def of_model(graphs: "Graphs", ours: Estimate, shared: Collection[str], chosen: Collection[str]) -> list[Omission]:
    """For a script: all of its model but the `shared` variables."""
    from bayes_gallery.derived import derivation

    absent = [each.name for each in graphs.variables if each.name not in (*shared, *graphs.imputed)]
    free = [each.name for each in graphs.model.free_RVs if each.name in absent]
    one_sided = [name for name in absent if name in ours.values]
    return [
        Omission([name for name in absent if chosen and name not in chosen], "`variables` leaves {it} out"),
        Omission(
            [name for name in graphs.inert_missing_values if name in absent],
            "missing values that nothing depends on need not be drawn",
        ),
        Omission(
            [name for name in one_sided if name in (*free, *chosen)],
            "the script's reference or simulate does not give {it}",
            bars_agreement=True,
        ),
        _undetermined(free),
        Omission(absent, "only one side has {it}"),
        Omission(derivation(graphs, shared).lost_likelihood, "the compared variables do not determine {it}"),
        Omission(list(ours.details), "the model does not have {it}"),
    ]
