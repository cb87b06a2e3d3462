"""One of our models, as it is sampled."""

import pymc as pm
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pymc.model.transform.optimization import freeze_dims_and_data

SUBMODEL = "standardised::"


def without_submodel(model: pm.Model) -> pm.Model:
    """For a user's topic, which may borrow one of our models or copy its form."""
    return as_sampled(model) if any(name.startswith(SUBMODEL) for name in model.named_vars) else model


def as_sampled(model: pm.Model) -> pm.Model:
    """With fixed shapes, which make faster code, and the `standardised` submodel's variables under short names.

    Those are the names and units of the hand-written side. `Problem.in_user_units` then serves both sides.
    """
    graph, _ = fgraph_from_model(freeze_dims_and_data(model))
    for place, output in reversed(list(enumerate(graph.outputs))):
        variable = output.owner.op
        if SUBMODEL + variable.name in model.named_vars:
            graph.remove_output(place)
        variable.name = variable.name.removeprefix(SUBMODEL)
    sampled = model_from_fgraph(graph, mutate_fgraph=True)
    sampled.check_bounds = model.check_bounds
    order = [each.name.removeprefix(SUBMODEL) for each in model.free_RVs]  # which a Target's coordinates follow
    sampled.free_RVs.sort(key=lambda each: order.index(each.name))
    for value in sampled.value_vars:
        value.name = value.name.removeprefix(SUBMODEL)
    for dim, labels in sampled.coords.items():  # nutpie panics on a mixture of words and numbers
        sampled.coords[dim] = tuple(range(len(labels)))
    return sampled
