"""Each PyMC model gives the report's variables, with its dimensions and in its units."""

from dataclasses import replace

import numpy as np
import pytest

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.engine.pymc_sampler import pymc_method
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.models import linear
from bayes_gallery.topics import probability

CASES = [(topic.name, {}) for topic in catalogue.all_topics() if topic.model] + [
    ("linear", {"prior": "flat"}),
    ("linear", {"prior": "flat; year=normal(0, 1)"}),
    ("logistic", {"prior": "arsenic=normal(0, 1)"}),
    (
        "logistic",
        {"data": {"y": [0, 0, 1, 1, 0, 1], "x": [0, 0, 0, 0, 1, 2], "z": [1, 0, 0, 0, 0, 0]}, "formula": "y ~ x + z"},
    ),
    ("poisson", {"data": "horse-kicks", "formula": "deaths ~ 1", "prior": "flat"}),
    ("mixture", {"components": 1}),
    ("linear", {"data": "sleepstudy", "formula": "Reaction ~ Days + (poly(Days, 2) | Subject) + (1 | Days)"}),
    ("ordinal", {"formula": "Sat ~ 1 + (1 | Type)"}),
]


@pytest.mark.parametrize(("name", "options"), CASES)
def test_a_model_gives_the_reports_variables(name, options, rng):
    topic = catalogue.find(name)
    topic = topic.for_problem(problem := topic.load(**options))
    written, sampled = Graphs(topic.model.__wrapped__(problem)), Graphs(topic.model(problem))
    position = np.abs(0.3 * rng.standard_normal((1, 2, sampled.initial_position.size)))
    shown = written.values(position)
    for variable, expected in problem.in_user_units(sampled.values(position)).items():
        np.testing.assert_allclose(shown[variable], expected, rtol=1e-9, err_msg=variable)
        if variable in problem.dims and topic is not probability.topic:  # whose `barrel` is a variable already
            assert tuple(written.model.named_vars_to_dims.get(variable, ())) == problem.dims[variable]


@pytest.mark.slow
def test_a_users_topic_may_borrow_a_model():
    topic = replace(catalogue.find("linear"), model=linear.model)
    assert bg.run(topic, method="gibbs").status == "agree"


@pytest.mark.slow
def test_any_labels_can_be_coordinates(rng):
    topic = catalogue.find("lda")
    problem = topic.load(rng.integers(1, 4, (3, 4)), topics=2)
    problem = replace(problem, coords=problem.coords | {"document": ["a", "a", 3]})
    assert draw(topic, problem, "pymc", pymc_method(topic), Settings(draws=10, tune=10)).shape == (4, 10)
