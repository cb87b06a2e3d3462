"""The examples in the README and the docs run as written, and what the docs quote is what the code says."""

import logging
import re
import shlex
from pathlib import Path

import pytest

import bayes_gallery as bg
from bayes_gallery.data import bundled
from bayes_gallery.data.formulas import expressions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|python")], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_examples_run(page, command, monkeypatch):
    """A command's comment gives its exit status if that is not 0. Blocks marked `text` or `console` are not run."""
    for folder in ("examples", "data"):
        Path(folder).symlink_to(ROOT / folder)
    monkeypatch.setattr(logging, "basicConfig", lambda **options: None)
    namespace = {}
    for language, code in blocks(page, "sh|python"):
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.splitlines():
            program, *words = shlex.split(line.removeprefix("uv run "), comments=True)
            done = command(*words)
            assert (program, done.status) == ("bayes-gallery", int(line.partition("# exits ")[2] or 0)), done.err


def test_the_tutorials_excerpts_are_the_scripts_own():
    scripts = "".join(map(text, (ROOT / "examples").glob("*.py")))
    excerpts = blocks(ROOT / "docs/eight-schools.md", "py")
    assert excerpts
    assert all(code in scripts for _, code in excerpts)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_topic_option_set_and_formula_function_is_documented():
    topics = text(ROOT / "docs/topics.md")
    names = [name for entry in bg.list_topics() for name in (entry["topic"], *entry["options"], *entry["methods"])]
    assert [name for name in names if f"`{name}`" not in topics] == []
    assert [name for name in bundled.CREDITS if f"`{name}`" not in text(ROOT / "data/README.md")] == []
    assert [name for name in expressions.FUNCTIONS if f"`{name}`" not in text(ROOT / "docs/tables.md")] == []
