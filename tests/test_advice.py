"""Advice names only what its reader can change."""

import re
from dataclasses import replace

import numpy as np
import pytest

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.agreement import gates
from bayes_gallery.agreement.quantities import flatten
from bayes_gallery.inference.regression import linear
from bayes_gallery.topic import Method

NEEDS_THE_SAMPLER = re.compile("acceptance|step size|generator|proposal|shaped|updated|different starts|overflow")
NEEDS_THE_MODEL = re.compile("non-centre|Reparameterise")


@pytest.fixture
def failing(rng):
    """Draws that fail each of the gates."""
    good = rng.standard_normal((4, 500))
    bad = [good * np.nan, good[:, :3], good * 0, good * [[0], [1], [1], [1]], good[[0, 0]], good.cumsum(1), good[:1]]
    return [flatten({"x": x}, "nuts", {}, {}) for x in bad] + [flatten({"x": good}, "nuts", {}, {}, 5)]


def advice(runs, topic):
    found = [gates.check(run, topic and topic.audience).faults for run in runs]
    assert all(found)
    return " ".join(fault.advice for faults in found for fault in faults)


def test_each_reader_is_told_only_what_they_can_do(failing):
    for topic in catalogue.all_topics():
        told = advice(failing, topic)
        assert not NEEDS_THE_SAMPLER.search(told), topic.name
        assert not NEEDS_THE_MODEL.search(told), topic.name
        for option in ("formula", "components", "topics", "degree", "hidden"):
            assert option not in told or option in topic.options
    script = replace(catalogue.find("linear"), script="mine.py")
    assert "non-centre" in advice(failing, script)
    assert not NEEDS_THE_SAMPLER.search(advice(failing, script))
    assert "acceptance rate" in advice([replace(run, side="sample") for run in failing], script)
    assert "acceptance rate" in advice(failing, None)


def altered(change):
    def method(problem, sampling):
        return change(linear.gibbs(problem, sampling))

    return replace(catalogue.find("linear"), methods={"altered": Method(method, "")})


def test_fit_names_options_for_divergences():
    topic = altered(lambda made: replace(made, stats={"diverging": made.values["sigma"] > 0}))
    with pytest.warns(bg.ConvergenceWarning, match=r"divergent.*Try a simpler formula, or another prior\.$"):
        bg.fit(topic)


def test_run_sends_only_an_author_to_the_code():
    topic = altered(lambda made: replace(made, values=made.values | {"sigma": 2 * made.values["sigma"]}))
    for script, expected in [("", "If another seed gives the same"), ("mine.py", "Look at how sigma is updated")]:
        result = bg.run(replace(topic, script=script, model=None), prior="flat", method="altered", draws=500)
        assert result.verdicts["altered"].advice.startswith(expected)
