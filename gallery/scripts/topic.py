"""Fill in a Topic from what a script defines."""

import inspect
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pymc as pm

from bayes_gallery.algorithms import Listing
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing
from bayes_gallery.scripts import density, second_opinion
from bayes_gallery.scripts.draws import draws_of
from bayes_gallery.scripts.labels import labels_of_model
from bayes_gallery.scripts.model import InMemory, Script
from bayes_gallery.scripts.simulation import simulator
from bayes_gallery.topic import Method, Topic


def _source(function: Any) -> Listing:
    return (
        Listing(Path(inspect.getfile(function)).name, inspect.getsource(function))
        if inspect.isfunction(function)
        else Listing("", "")
    )


def topic_of_model(model: pm.Model) -> Topic:
    topic = topic_of(InMemory(model))
    return replace(topic, model_source=Listing("as PyMC prints it", model.str_repr()))


def topic_of(script: Script) -> Topic:
    module, path, text = script.module, script.path, script.text
    if isinstance(getattr(module, "topic", None), Topic):
        return replace(module.topic, script=script.name, script_text=text)
    steps = [function for name in ("sample", "log_density") if callable(function := getattr(module, name, None))]
    if not (script.defines("model") or isinstance(getattr(module, "model", None), pm.Model)):
        other = "; for its sampler or step, use `check`" * (script.defines("sampler") or script.defines("step"))
        raise InputError(
            f"{script.name} must define model(data), and may define sample(data, rng, draws) or"
            f" log_density(position, data){other}"
        )
    own_functions = [name for name, each in vars(module).items() if getattr(each, "__module__", "") == module.__name__]
    others = [name for name in own_functions if name != "reference" and inspect.isfunction(getattr(module, name))]
    if not steps and (
        unused := [name for name in others if script.takes(name, "draws") or script.takes(name, "position")]
    ):
        raise script.error(  # or an agreement would be taken for its own
            f"{listing(unused)} would not be checked; a script must define model, with sample or log_density by those"
            " names, or with no sampler at all"
        )

    def method(function: str, about: str) -> Method | None:
        return Method(partial(draws_of, script, function), about) if script.defines(function) else None

    methods = {"sample": own} if (own := method("sample", "your sampler")) else {}
    if has_density := script.defines("log_density"):
        methods |= density.sampler_of(script)

    title, _, story = (inspect.getdoc(module) or "").partition("\n\n")
    topic = Topic(
        name=Path(path).stem,
        title=script.name,
        script=script.name,
        script_text=text,
        question=" ".join(title.split()) or f"Does {script.name} agree with its PyMC model?",
        story=story,
        load=script.load,
        model=script.model,
        model_source=_source(module.model),
        methods=methods,
        steps=[_source(function) for function in steps],
        target=partial(density.target, script) if has_density else None,
        log_likelihood=script.log_likelihood,
        own_likelihood=False,
        log_prior=script.log_prior,
        compared=script.compared,
        omissions=script.omissions,
        simulator=partial(simulator, script),
        labels=labels_of_model(script.original, names) if (names := script.names("relabel")) else None,
        reference=method("reference", "your reference"),
    )
    return topic if steps else replace(topic, **second_opinion.fields(script, title))
