"""LaTeX as MathML, which browsers set without any script or font of ours, in pieces that wrap on a narrow screen."""

import html
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

BREAK_AFTER = {sign: rank for rank, signs in enumerate(["=∼∝≈←≤≥<>", ",;:", "+−∣", ")]}"]) for sign in signs}
"""Where an equation may break; the lowest rank is best. A place inside brackets is worse than any outside them."""


def _bold(character: str, variant: str) -> str:
    """Chromium ignores `mathvariant`, so a bold letter must be Unicode's own."""
    name = re.sub("GREEK |LATIN |LETTER |LUNATE ", "", unicodedata.name(character, ""))
    with suppress(KeyError):
        return unicodedata.lookup(f"MATHEMATICAL {variant.replace('-', ' ')} {name}")
    return character


def _corrected(latex: str) -> list[Element]:
    """The converter's nodes, with TeX's choice of upright letters, operators and spaces where the two differ."""
    math = convert_to_element(re.sub(r"\\mathrm{(\w)}", r"{\\text{\1}}", latex), display="block")
    for node in math.iter():
        node.text = html.unescape(node.text or "")
        if "bold" in (variant := node.get("mathvariant", "")):
            node.text = "".join(_bold(character, variant) for character in node.text)
        elif re.fullmatch("[Α-Ω]", node.text):
            node.set("mathvariant", "normal")
        elif node.text in {*"~±:"}:
            node.tag, node.text = "mo", node.text.replace("~", "∼")
        elif node.tag == "msup" and html.unescape(node[1].text or "") == "′":  # which fonts have already raised
            node.tag = "mrow"
    for node, following in (pair for row in math.iter("mrow") for pair in itertools.pairwise(row)):
        if node.text == "log" and following.tag != "mo":
            node.set("style", "margin-right: 0.17em")
        if following.text == "−" and node.text in {*"([=∝"}:
            following.set("form", "prefix")
    return [part for node in math[0] for part in (_words(node) if node.tag == "mtext" else [node])]


def _words(text: Element) -> Iterator[Element]:
    """A phrase in short pieces, between which it may wrap."""
    for piece in re.findall(r".{1,8}\S*\s?", text.text or ""):
        (node := Element("mtext", text.attrib)).text = piece
        yield node


def _pieces(nodes: Sequence[Element]) -> Markup:
    """Nested inline blocks. A browser breaks one only if it is wider than the line, and so breaks the outermost."""
    ranks, depth = {}, 0
    for at, (node, following) in enumerate(itertools.pairwise(nodes), start=1):
        depth += (node.text in {*"([{"}) - (node.text in {*")]}"})
        rank = -1 if node.get("width") == "1em" else 3 if node.tag == "mtext" else BREAK_AFTER.get(node.text or "")
        is_free = not node.get("form") and (following.text not in BREAK_AFTER or following.get("form"))
        if rank is not None and is_free and at > 1:
            ranks[at] = depth, rank
    if not ranks:  # the empty row has a last sign spaced as one between two terms
        inner = "".join(tostring(node, encoding="unicode") for node in nodes)
        return Markup(f'<math displaystyle="true">{inner}<mrow></mrow></math>')
    cuts = [0, *(at for at, rank in ranks.items() if rank == min(ranks.values())), len(nodes)]
    return Markup("<span>{}</span>").format(Markup().join(_pieces(nodes[a:b]) for a, b in itertools.pairwise(cuts)))


def typeset(line: str) -> list[Markup]:
    """The equations of one line, which wide spaces separate."""
    return [_pieces(_corrected(equation)) for equation in line.split(r"\qquad")]
