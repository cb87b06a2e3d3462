"""Find a topic by its name or its script, and load its problem from the user's options."""

import difflib
import importlib
import pkgutil
import sys
from functools import cache
from pathlib import Path
from typing import Any

from bayes_gallery import topics
from bayes_gallery.data.errors import InputError
from bayes_gallery.scripts.source import text_of
from bayes_gallery.topic import Topic


@cache
def names() -> tuple[str, ...]:
    modules = pkgutil.iter_modules(topics.__path__)
    return tuple(module.name.replace("_", "-") for module in modules if not module.ispkg)


def is_model(thing: Any) -> bool:
    """Whoever has one has imported PyMC already."""
    return "pymc" in sys.modules and isinstance(thing, sys.modules["pymc"].Model)


def find(name: Any) -> Topic:
    """A topic of the gallery by its name, or a user's by the path of its script or by its model."""
    if isinstance(name, Topic):
        return name
    if is_model(name):
        from bayes_gallery.scripts.topic import topic_of_model

        return topic_of_model(name)
    if not isinstance(name, str | Path):
        raise InputError(f"a topic is a name, the path of a script or a PyMC model, not {type(name).__name__}")
    if str(name).endswith(".py"):
        from bayes_gallery.scripts.model import Script
        from bayes_gallery.scripts.topic import topic_of

        return topic_of(Script(str(name), text_of(name)))
    wanted = str(name).lower().replace("_", "-")
    if wanted not in names():
        guess = "".join(f"did you mean {near!r}? " for near in difflib.get_close_matches(wanted, names(), 1))
        raise InputError(f"there is no topic {str(name)!r}; {guess}the topics are {', '.join(names())}")
    topic: Topic = importlib.import_module(f"{topics.__name__}.{wanted.replace('-', '_')}").topic
    return topic


def all_topics() -> list[Topic]:
    """Every topic of the gallery, in reading order."""
    return sorted(map(find, names()), key=lambda topic: topic.order)


def list_topics() -> list[dict[str, Any]]:
    """Every topic with its methods, the default first, and its options."""
    return [
        {
            "topic": topic.name,
            "title": topic.title,
            "question": topic.question,
            "methods": {name: f"{method.about} ({method.promise.kind})" for name, method in topic.defaults.items()}
            | {
                name: f"{topic.variant.about}: {method.about} ({method.promise.kind})"
                for name, method in topic.forms[-1].defaults.items()
                if topic.variant and name not in topic.methods
            }
            | ({"pymc": "the PyMC model (exact)"} if topic.model else {}),
            "options": {name: topic.option_help(name) for name in topic.options},
        }
        for topic in all_topics()
    ]
