"""Small phrases that messages and pages share."""

from collections.abc import Iterable


def joined(words: Iterable[object], most: int = 8) -> str:
    """For a sentence: a, b and 3 more."""
    shown = [str(word) for word in words]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]])) or "nothing"


def listing(names: Iterable[object], most: int = 8) -> str:
    """For a message: 'a', 'b' and 3 more."""
    return joined((repr(str(name)) for name in names), most)


def rough(value: float) -> str:
    """Two significant figures, which is all that a timing deserves."""
    return f"{float(f'{value:.2g}'):,.0f}" if value >= 10 else f"{value:.2g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
