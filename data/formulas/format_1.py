"""Formulas as release 0.1 understood them, for predicting from its fits.

That release had formulaic run each expression as Python on pandas columns. So the sum of two booleans was their "or",
& and | bound more tightly than comparisons and worked on bits, and a level had to be spelt exactly. Here the syntax
tree is checked and walked, and each node calls the operator or function that Python would have. No text is ever run.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import transforms
from formulaic.materializers import FactorValues

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.evaluator import Evaluator
from bayes_gallery.data.formulas.expressions import (
    BASES,
    ELEMENTWISE,
    MOST_DEGREE,
    MOST_DEPTH,
    SCALINGS,
    NotAllowedError,
    Use,
    column_node,
    column_of,
    function_of,
)
from bayes_gallery.data.formulas.formula import MOST_TERMS, Factor
from bayes_gallery.data.formulas.matrices import width
from bayes_gallery.data.readers import levels

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow, ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert, ast.Not: operator.not_,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip
STATELESS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ELEMENTWISE},
    "I": lambda values: values,
    "C": transforms.C,
    "Treatment": transforms.TRANSFORMS["Treatment"],
    "contr.treatment": transforms.ContrastsRegistry.treatment,
}
STRING_OR_NAME = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`([^`]+)`""")
MOST_BITS = 1_024  # of a whole number that a float can still hold


class Operand(NamedTuple):
    value: Any
    has_rows: bool


def _tree(text: str) -> ast.expr:
    names: dict[str, str] = {}

    def unquoted(match: re.Match[str]) -> str:
        if match[1] is None or match[1].isidentifier():
            return match[1] or match[0]
        names[stand_in := f"_quoted_{len(names)}"] = column_node(match[1]).id
        return stand_in

    try:
        tree = ast.parse(STRING_OR_NAME.sub(unquoted, text).strip(), mode="eval").body
    except ValueError, MemoryError:
        raise SyntaxError("it is not a valid expression") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


def _check(node: ast.expr, use: Use = "either", depth: int = 0) -> Iterator[tuple[str, Use]]:
    """Each column of the expression, and what it is used as. It raises at anything that is not allowed."""
    if depth > MOST_DEPTH:
        raise NotAllowedError("is nested too deeply")
    match node:
        case ast.Name():
            yield column_of(node), use
        case ast.Call():
            if (function := function_of(node)) not in STATELESS | SCALINGS | BASES:
                raise NotAllowedError(f"calls {function}, but may call only {', '.join(STATELESS | SCALINGS | BASES)}")
            if any((word.arg or "_").startswith("_") for word in node.keywords):
                raise NotAllowedError("has an option that does not exist")
            for part in (*node.args, *(word.value for word in node.keywords)):
                yield from _check(part, "levels" if function == "C" else "either", depth + 1)
        case ast.Constant() | ast.List() | ast.Tuple() | ast.BinOp() | ast.UnaryOp() | ast.Compare():
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    yield from _check(child, "either", depth + 1)
                elif type(child) not in (*OPERATORS, ast.Load):
                    raise NotAllowedError("may hold only columns, numbers and arithmetic")
        case _:
            raise NotAllowedError("may hold only columns, numbers and arithmetic")


def read_factor(text: str) -> Factor:
    """A call, or arithmetic in braces, under the label that formulaic gave it."""
    text = text[1:-1] if text.startswith("{") else text
    label = ast.unparse(_tree(text))
    for name in filter(str.isidentifier, dict.fromkeys(STRING_OR_NAME.findall(text))):
        label = label.replace(name, f"`{name}`")  # formulaic put backticks back wherever it saw the name
    tree = _tree(label)
    try:  # inside I(...), {x} is not taken for a plain column
        return Factor(label, ast.Call(ast.Name("I"), [tree], []), tuple(_check(tree)))
    except NotAllowedError as error:
        raise InputError(f"the term {label!r} {error}") from None


def _has_column(node: ast.expr) -> bool:
    return any(_check(node))


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Number | dict) or np.asarray(value).dtype.kind in "biufc"


def _small(constant: Any, most_axes: int = 2) -> Any:
    if len(shape := np.shape(constant)) > most_axes or max(shape, default=0) > MOST_TERMS:
        raise ValueError("it has a constant that is too large")
    return constant


def _is_vast(sign: ast.AST, left: Any, right: Any) -> bool:
    """Python's whole numbers and lists have no limit, so a short expression could fill the memory."""
    if isinstance(left, int) and isinstance(right, int):
        grows = isinstance(sign, ast.Pow | ast.LShift) and right > MOST_BITS
        return grows or max(left.bit_length(), right.bit_length()) > MOST_BITS
    return any(
        len(entries) * (other if isinstance(other, int | np.integer) else 1) > MOST_TERMS
        for entries, other in ((left, right), (right, left))
        if isinstance(entries, list | tuple)
    )


def _operate(sign: ast.AST, first: Operand, second: Operand) -> Any:
    left, right = first.value, second.value
    if not isinstance(sign, ast.cmpop) and not (_is_numeric(left) and _is_numeric(right)):
        raise ValueError("it does arithmetic on what is not a number")
    if _is_vast(sign, left, right):
        raise ValueError("it has a constant that is too large")
    axes = getattr(left, "ndim", 0), getattr(right, "ndim", 0)
    sums_rows = isinstance(sign, ast.MatMult) and (second.has_rows or (first.has_rows and axes[0] != 2))
    if sums_rows or (first.has_rows and second.has_rows and axes[0] != axes[1]):
        raise ValueError("each row's value would depend on the other rows")
    result = OPERATORS[type(sign)](left, right)
    return result if first.has_rows or second.has_rows else _small(result)


def _check_options(function: str, data: Any, arguments: list[Any], keywords: dict[str, Any]) -> None:
    if function in ELEMENTWISE and any(option is not None for option in (*arguments, *keywords.values())):
        raise ValueError(f"it must give {function} one column or expression")  # NumPy would write to it, or skip rows
    if function in BASES:  # the data counts too, because a spline of a spline multiplies their columns
        sizes = [width(data), *arguments, keywords.get("df"), keywords.get("degree")]
        if any(size is not None and size > MOST_DEGREE for size in sizes):
            raise ValueError(f"its size is past the limit of {MOST_DEGREE}")
    contrasts = np.shape(keywords.get("contrasts", arguments[0] if arguments else 0))
    if function == "C" and contrasts and contrasts[-1] > contrasts[0]:
        raise ValueError("it has more contrasts than levels")


@dataclass
class Format1Evaluator(Evaluator):
    """For prediction only. Values keep the types that pandas and NumPy give them, because those decided the meaning."""

    codings: dict[Factor, Any] = field(default_factory=dict)
    """Formulaic's record of the contrasts of each C(...)."""

    def factor(self, factor: Factor) -> Any:
        values = self(factor.tree)
        if factor.is_column:
            return values
        if factor.label in self.categories and factor.uses:
            self.codings[factor] = values.__formulaic_metadata__
            return levels.categorical(pd.Series(values.__wrapped__, self.frame.index), self.categories[factor.label])
        if not _is_numeric(values) or not (factor.uses or isinstance(values, Number)):
            raise ValueError("it is not a column of numbers")
        return values

    def with_contrasts(self, factor: Factor, values: pd.Series) -> Any:
        return FactorValues(values, self.codings[factor])

    def __call__(self, node: ast.expr) -> Any:
        match node:
            case ast.List() | ast.Tuple():
                entries = [_small(self.constant(part), most_axes=1) for part in node.elts]
                return _small(entries if isinstance(node, ast.List) else tuple(entries))
            case ast.UnaryOp():
                operand = self(node.operand)
                if isinstance(node.op, ast.Invert) and getattr(operand, "dtype", None) == np.float64:
                    return -1 - operand  # the whole numbers inside C(...) were integers
                return OPERATORS[type(node.op)](operand)
            case ast.BinOp():
                return _operate(node.op, self.operand_of(node.left), self.operand_of(node.right))
            case ast.Compare():
                sides = [self.operand_of(side) for side in (node.left, *node.comparators)]
                *earlier, last = map(_operate, node.ops, sides[:-1], sides[1:], strict=True)
                return all(earlier) and last
            case ast.Call():
                return self.call(node)
        return super().__call__(node)

    def operand_of(self, node: ast.expr) -> Operand:
        return Operand(self(node), _has_column(node))

    def constant(self, node: ast.expr) -> Any:
        if _has_column(node):
            raise ValueError("it has a column in a list or an option")
        return _small(self(node))

    def call(self, call: ast.Call) -> Any:
        function, named = function_of(call), {str(word.arg): word.value for word in call.keywords}
        given = [*call.args, named.pop("data")] if "data" in named else call.args
        data, arguments = list(map(self, given[:1])), list(map(self.constant, given[1:]))
        keywords = {name: self.constant(option) for name, option in named.items()}
        if data:
            _check_options(function, data[0], arguments, keywords)
        if function in SCALINGS | BASES:
            return self.transform(call, data[0], arguments, keywords)
        return STATELESS[function](*data, *arguments, **keywords)
