"""Split text into words, and count them."""

import html
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import regex
from scipy import sparse

RULE = 2
"""A fit records its rule, and new text is split by the same one. Rule 1 knows no markup, addresses or pairs."""

# A letter, then letters, marks and digits. Joiners belong inside Persian and Indic words, apostrophes inside "don't".
WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]*(?:['\u200c\u200d]\p{L}[\p{L}\p{M}]*)*")

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
CHARACTER = regex.compile(rf"(?=\p{{L}})[{UNSPACED}]\p{{M}}*")
CLAUSE = regex.compile(rf"(?:{CHARACTER.pattern})+")

ENTITY = regex.compile(r"&(?:amp;)*(#?\w{1,32};)")  # exported posts are often escaped twice
TAG = regex.compile(r"</?(?:a|b|br|div|em|i|img|li|ol|p|span|strong|ul)(?:\s+[\w-]+=[^<>]*+)?\s*/?>")

LINK, EMAIL = "<link>", "<e-mail>"
ADDRESSES = (  # the word that stands for one, what a text must hold to be worth searching, and the pattern
    (
        LINK,
        ("/", "www.", ".com", ".org", ".edu", ".gov"),
        regex.compile(
            r"(?:(?:https?|ftp)://|(?<![a-z0-9.@-])(?:www\.|"
            r"(?:[a-z0-9-]++\.)+(?:(?:com|org|edu|gov)(?![a-z0-9@])|(?:net|io|co|ly|gl|be)/)))"
            rf"[^\s<>\"{UNSPACED}]*"
        ),
    ),
    (EMAIL, ("@",), regex.compile(r"(?<![a-z0-9_.+-])(?:mailto:)?[a-z0-9_.+-]++@[a-z0-9-]++(?:\.[a-z0-9-]++)+")),
)


def _pairs(clause: regex.Match[str]) -> str:
    """Overlapping pairs of characters find the words of an unspaced script without a dictionary."""
    return f" {' '.join(map(''.join, pairwise(CHARACTER.findall(clause[0])))) or clause[0]} "


def words(text: str, rule: int = RULE) -> list[str]:
    """Lower-case words, with their combining marks, in one Unicode form, and without the English possessive."""
    if rule > 1:
        text = ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\u00ad", "")
    addresses = []
    if rule > 1:
        text = TAG.sub(" ", text)
        for word, signs, pattern in ADDRESSES:
            if any(sign in text for sign in signs):
                text, count = pattern.subn(" ", text)
                addresses += [word] * count
        text = text if text.isascii() else CLAUSE.sub(_pairs, text)
    found: list[str] = WORD.findall(text)
    return ([word.removesuffix("'s") for word in found] if "'s" in text else found) + addresses


def count_words(
    texts: Iterable[str], known: Sequence[str] | None = None, rule: int = RULE
) -> tuple[sparse.csr_array, list[str]]:
    """The document-term matrix and its vocabulary: every word met, or only the `known` ones."""
    position: dict[str, int] = {word: i for i, word in enumerate(known or ())}
    indices, counts = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
    for text in texts:
        tally: Mapping[str, int] = Counter(words(text, rule))
        if known is not None:
            tally = {word: count for word, count in tally.items() if word in position}
        indices.append(np.array([position.setdefault(word, len(position)) for word in tally], dtype=np.int32))
        counts.append(np.array(list(tally.values()), dtype=np.int32))
    starts = np.cumsum([len(row) for row in indices])
    shape = (len(starts) - 1, len(position))
    return sparse.csr_array((np.concatenate(counts), np.concatenate(indices), starts), shape=shape), list(position)


def splitting_notices(vocabulary: Collection[str], addresses: str) -> list[str]:
    """Where the words are not simply those of the text. `addresses` says what the model does with those."""
    notices = []
    if LINK in vocabulary or EMAIL in vocabulary:
        notices.append(f"Web and e-mail addresses {addresses}.")
    if any(map(CHARACTER.match, vocabulary)):
        notices.append(
            "Text in a script without spaces between words, such as Chinese, Japanese or Thai, is counted as"
            " overlapping pairs of characters."
        )
    return notices
