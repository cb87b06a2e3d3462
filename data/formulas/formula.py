"""Read a model formula into its terms, by Wilkinson's rules as formulaic has them.

The parsing is ours because formulaic runs the Python in a formula while it reads it, and a saved fit carries its
formula. Every expression is checked here as it is met, even one that is later taken away.
"""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.expressions import (
    MOST_DEPTH,
    NotAllowedError,
    Use,
    check,
    column_node,
    column_of,
    is_plain_grouping,
)
from bayes_gallery.data.formulas.syntax import LETTER, NUMBER, TOKEN, expression_end, expression_tree
from bayes_gallery.data.readers.tables import key
from bayes_gallery.data.wording import listing

MOST_TERMS = 2_000
MOST_PRODUCTS = 200_000
MOST_CHARACTERS = 200_000

BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "%in%": 2, ":": 3, "**": 4, "^": 4}


@dataclass(frozen=True)
class Factor:
    """A column, or an expression of columns."""

    text: str
    tree: ast.expr = field(compare=False)
    uses: tuple[tuple[str, Use], ...] = field(compare=False)

    @classmethod
    def of_column(cls, name: str) -> Factor:
        return cls((node := column_node(name)).id, node, ((name, "either"),))

    @property
    def is_column(self) -> bool:
        return isinstance(self.tree, ast.Name)

    @property
    def label(self) -> str:
        return column_of(self.tree) if isinstance(self.tree, ast.Name) else self.text


type Term = tuple[Factor, ...]
"""The product of its factors. The intercept has none."""
type Terms = dict[frozenset[Factor], Term]


@dataclass(frozen=True)
class Side:
    """One side of the '~'."""

    terms: tuple[Term, ...]

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def uses(self) -> dict[str, set[Use]]:
        """What each column is used as: numbers, levels inside C(...), or either."""
        uses: dict[str, set[Use]] = {}
        for name, use in (pair for factor in self.factors for pair in factor.uses):
            uses.setdefault(name, set()).add(use)
        return uses

    @property
    def columns(self) -> list[str]:
        return list(self.uses)


@dataclass(frozen=True)
class GroupTerm:
    """(side | factors): coefficients that vary between the groups that the factors' levels make together."""

    side: Side
    factors: Term
    correlated: bool

    @property
    def columns(self) -> list[str]:
        return [factor.uses[0][0] for factor in self.factors]

    @property
    def label(self) -> str:
        return ":".join(self.columns)


@dataclass(frozen=True)
class Formula:
    text: str
    dot: tuple[str, ...]
    """The columns that '.' stands for."""
    outcome: Side
    predictors: Side
    names: tuple[str, ...]
    """Every column that it names, those taken away too."""
    has_dot: bool
    mistakes: tuple[str, ...]
    """Where it is valid but cannot mean what its writer meant. A new fit refuses these."""
    groups: tuple[GroupTerm, ...] = ()

    @cached_property
    def inputs(self) -> Side:
        """The predictors, with those whose coefficients vary by group."""
        return Side((*self.predictors.terms, *(term for group in self.groups for term in group.side.terms)))

    @property
    def grouping_columns(self) -> list[str]:
        return list(dict.fromkeys(name for group in self.groups for name in group.columns))


def _read_factor(text: str) -> Factor:
    """A call, or arithmetic in braces."""
    tree = expression_tree(TOKEN.findall(text))
    label = ast.unparse(tree)
    try:
        if not (uses := tuple(check(tree))):
            raise NotAllowedError("has no column in it")
    except NotAllowedError as error:
        raise InputError(f"the term {label!r} {error}") from None
    return Factor(label, tree, uses)


class _Parser:
    def __init__(self, text: str, dot: tuple[str, ...], read_factor: Callable[[str], Factor]) -> None:
        self.text, self.dot, self.read_factor = text, dot, read_factor
        self.matches = list(TOKEN.finditer(text))
        self.tokens, self.at = [*(match[0] for match in self.matches), ""], 0
        self.names: dict[str, None] = {}
        self.mistakes: list[str] = []
        self.groups: list[GroupTerm] = []
        self.products, self.has_dot = 0, False

    @property
    def ahead(self) -> str:
        return str(self.tokens[self.at])

    def take(self, expected: str | None = None) -> str:
        token = self.ahead
        if token == "|" and expected == "~":
            raise SyntaxError("the outcome takes nothing after a '|'; use the options trials and weights")
        if token == "|" != expected:
            raise SyntaxError("a group term has its own brackets, and is added to the rest, as in y ~ x + (1 | g)")
        if token != expected if expected is not None else not token:
            raise SyntaxError(
                f"{token!r} is out of place (put odd column names in backticks)" if token else "it ends too soon"
            )
        self.at += bool(token)
        return token

    def sum(self, terms: Terms, bracketed: bool = False, has_groups: bool = False) -> Terms:
        """Add and take away, from the terms that there are already. A 0 stands for -1."""
        while True:
            negative = False
            while self.ahead in ("+", "-"):
                negative ^= self.take() == "-"
            if self.ahead == "0" and self.tokens[self.at + 1] not in list(BINDING)[2:]:
                self.tokens[self.at], negative = "1", not negative
            is_group = has_groups and not negative and self.is_at_group()
            had_dot, others = self.has_dot, self.group() if is_group else self.operand(2)
            terms = self.without(terms, others, bracketed, had_dot) if negative else _joined(terms, others.values())
            if self.ahead not in ("+", "-"):
                return terms

    def is_at_group(self) -> bool:
        """Whether a bracket opens here that has a '|' of its own, and is followed by no other operator than + or -."""
        depth, has_bar = 0, False
        for at in range(self.at, len(self.tokens) - 1):
            depth += (self.tokens[at] in ("(", "[", "{")) - (self.tokens[at] in (")", "]", "}"))
            has_bar |= depth == 1 and self.tokens[at] == "|"
            if depth <= 0:
                return has_bar and self.ahead == "(" and self.tokens[at + 1] in ("+", "-", "")
        return False

    def group(self) -> Terms:
        """As lme4 reads it: an intercept is implied, || makes the effects independent, and a/b is a and a:b."""
        start, _ = self.at, self.take("(")
        side = Side(tuple(sorted(self.sum({frozenset(): ()}).values(), key=len)))
        self.take("|")
        if not (correlated := self.ahead != "|"):
            self.take("|")
        groupings = list(self.sum({}, bracketed=True).values())
        self.take(")")
        plain = all(each.is_column or is_plain_grouping(each.tree) for factors in groupings for each in factors)
        if not (side.terms and groupings and all(groupings) and plain) or "." in self.tokens[start : self.at]:
            raise SyntaxError("a group term needs terms before its '|' and columns after it, as in (1 + x | g)")
        self.groups += [GroupTerm(side, factors, correlated) for factors in groupings]
        return {}

    def without(self, terms: Terms, others: Terms, bracketed: bool, after_dot: bool) -> Terms:
        """Taking away a term that is not there is a mistake, unless it is a column that a '.' never stood for."""
        absent = [term for factors, term in others.items() if factors not in terms]
        if bracketed and () in absent:
            self.mistakes.append("inside brackets, 0 or -1 does not take the intercept away; write it outside them")
        used = {key(name) for term in terms.values() for each in term for name, _ in each.uses} if absent else set()
        for term in filter(None, absent):
            if not after_dot or any(key(name) in used for factor in term for name, _ in factor.uses):
                kept = listing(map(_text, filter(None, terms.values())), 12) or "it has none yet"
                way = "; a difference is I(a - b)" * (len(term) == 1)
                self.mistakes.append(
                    f"the formula takes away {_text(term)}, which is not among its terms ({kept}){way}"
                )
                break
        return {factors: term for factors, term in terms.items() if factors not in others}

    def operand(self, binding: int) -> Terms:
        """Terms joined by operators that bind at least this tightly."""
        start, left = self.at, self.atom()
        while BINDING.get(self.ahead, 0) >= binding:
            operator = self.take()
            if BINDING[operator] == 4:
                left = self.power(left, self.take(), operator, plain="." not in self.tokens[start : self.at])
                continue
            middle, right = self.at, self.operand(BINDING[operator] + 1)
            if self.tokens[start : middle - 1] == ["1"] or self.tokens[middle : self.at] == ["1"]:
                self.mistakes.append(f"in a formula {operator} is not arithmetic; write it inside I(...)")
            elif len(left) == 1 and left == right and "." not in self.tokens[start : self.at]:
                self.note_false_power(left, operator, _text(*left.values()), "2")
            if operator in ("/", "%in%"):
                outer, inner = (left, right) if operator == "/" else (right, left)
                whole = tuple(dict.fromkeys(factor for term in outer.values() for factor in term))
                left = _joined(outer, self.product(_joined({}, [whole]), inner).values())
            else:
                both = self.product(left, right)
                left = both if operator == ":" else _joined(left, [*right.values(), *both.values()])
        return left

    def note_false_power(self, terms: Terms, operator: str, right: str, exponent: str) -> None:
        name = _text(*terms.values())
        self.mistakes.append(f"in a formula {name}{operator}{right} means plain {name}; write I({name}**{exponent})")

    def product(self, left: Terms, right: Terms) -> Terms:
        self.products += len(left) * len(right)
        if self.products > MOST_PRODUCTS:
            raise OverflowError
        return _joined({}, (tuple(dict.fromkeys(a + b)) for a in left.values() for b in right.values()))

    def power(self, terms: Terms, exponent: str, operator: str, plain: bool) -> Terms:
        if len(terms) == 1 and plain:
            self.note_false_power(terms, operator, exponent, exponent)
            return terms
        if not re.fullmatch("[1-9][0-9]{0,5}", exponent):
            raise SyntaxError(f"the power after {operator} must be a whole number")
        result = terms
        for _ in range(min(int(exponent), len(terms)) - 1):
            result = self.product(result, terms)
        return result

    def atom(self) -> Terms:
        token = self.take()
        if token in ("(", "["):
            terms = self.sum({}, bracketed=True)
            self.take(")" if token == "(" else "]")
            return terms
        if token == ".":
            self.has_dot = True
            return _joined({}, [(Factor.of_column(name),) for name in self.dot])
        if token == "1":
            return {frozenset(): ()}
        if re.fullmatch(NUMBER, token):
            raise SyntaxError(f"{token} is not a term, and outside I(...) its operators are not arithmetic")
        if end := expression_end(self.tokens, self.at - 1):
            factor = self.read_factor(self.text[self.matches[self.at - 1].start() : self.matches[end - 1].end()])
            self.at = end
        elif (len(token) > 2 and token[0] == "`") or re.match(LETTER, token):
            factor = Factor.of_column(token.strip("`"))
        else:
            self.at -= 1
            self.take("a term")
        self.names |= dict.fromkeys(name for name, _ in factor.uses)
        return {frozenset([factor]): (factor,)}


def _joined(terms: Terms, more: Iterable[Term]) -> Terms:
    terms = dict(terms)
    for term in more:
        terms.setdefault(frozenset(term), term)
        if len(terms) > MOST_TERMS:
            raise OverflowError
    return terms


def _text(term: Term) -> str:
    return ":".join(factor.text for factor in term)


@lru_cache(maxsize=64)
def parse(text: str, dot: tuple[str, ...] = (), read_factor: Callable[[str], Factor] = _read_factor) -> Formula:
    shown = repr(text if len(text) < 200 else f"{text[:200]}…")
    if "~" not in text or text.lstrip().startswith("~"):
        raise InputError(f"the formula {shown} needs an outcome and a '~', as in 'y ~ x'")
    try:
        if len(text) > MOST_CHARACTERS:
            raise OverflowError
        parser = _Parser(text, dot, read_factor)
        if max(accumulate((token in ("(", "[")) - (token in (")", "]")) for token in parser.tokens)) > MOST_DEPTH:
            raise RecursionError
        left = list(parser.sum({}).values())
        if len(left) != 1 or len(left[0]) != 1 or parser.has_dot:
            raise InputError(f"the formula {shown} must have one outcome before the '~'")
        parser.take("~")
        right = parser.sum({frozenset(): ()}, has_groups=True)
        parser.take("")
    except (SyntaxError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"cannot read the formula {shown}: {reason}") from None
    except OverflowError:
        raise InputError(f"the formula {shown} is past the limit of {MOST_TERMS:,} terms") from None
    sides = Side(tuple(left)), Side(tuple(sorted(right.values(), key=len)))
    return Formula(text, dot, *sides, tuple(parser.names), parser.has_dot, tuple(parser.mistakes), tuple(parser.groups))
