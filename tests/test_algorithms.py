"""Every bundled method has mathematics and steps for its page, and both can be shown."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

import pytest
from latex2mathml.converter import convert

from bayes_gallery import catalogue
from bayes_gallery.report.listings import beneath, listings


def methods_of(topic):
    yield from (each for form in topic.forms for each in form.methods.items())
    for name, example in topic.examples.items():
        if isinstance(example.methods, Mapping):
            yield from ((f"{name}/{each}", method) for each, method in example.methods.items())


def converts(line):
    """Each piece that the page sets apart must be whole. The converter passes a command it does not know as text."""
    for piece in line.split(r"\qquad"):
        is_whole = piece.count("{") == piece.count("}") and len(re.findall(r"\\left\b", piece)) == len(
            re.findall(r"\\right\b", piece)
        )
        if not is_whole or "\\" in "".join(ElementTree.fromstring(convert(piece)).itertext()):
            return False
    return True


@pytest.mark.parametrize("name", catalogue.names())
def test_every_method_has_mathematics_and_steps(name):
    topic = catalogue.find(name)
    lines, lacking = [line for form in topic.forms for line in form.mathematics], []
    for label, method in methods_of(topic):
        algorithm = method.algorithm
        if algorithm and algorithm.mathematics and algorithm.steps:
            assert len(listings([*algorithm.steps, *beneath(algorithm.steps)])) >= len(algorithm.steps)
            lines += algorithm.mathematics
        else:
            lacking.append(label)
    assert [line for line in lines if not converts(line)] == []
    assert topic.mathematics
    assert lacking == []


@pytest.mark.parametrize("line", [r"\sigmaa", r"\frac{a \qquad b}{c}", r"\left( a \qquad b \right)"])
def test_broken_latex_is_noticed(line):
    assert not converts(line)
