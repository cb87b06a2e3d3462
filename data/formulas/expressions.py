"""What the expressions inside a formula, such as log(x) or C(k, Sum), may hold.

A saved fit carries its formula, so an expression must never run code. It is parsed into a syntax tree, the tree is
checked here against the little that is allowed, and `evaluator.py` walks it. Nothing is passed to `eval`.
"""

import ast
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
from formulaic import transforms
from formulaic.transforms.patsy_compat import standardize

type Use = Literal["numbers", "levels", "either"]

MOST_DEGREE = 50
MOST_DEPTH = 100

ELEMENTWISE = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt", "square", "tanh")
SCALINGS = {"center": transforms.center, "scale": transforms.scale, "standardize": standardize}
BASES = {"poly": transforms.poly, "bs": transforms.basis_spline, "cr": transforms.natural_cubic_spline}
CONTRASTS = {name: name.lower() for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")}
GROUPINGS = ("C", "factor", "as.factor")
FUNCTIONS = (*ELEMENTWISE, "I", "C", "factor", *SCALINGS, *BASES, *CONTRASTS)
ALTERNATIVES = {
    "offset": "for a Poisson regression set exposure to the column itself, without its log; for a linear one subtract"
    " it from the outcome, as in I(y - x)",
    "cbind": "make the events the outcome, and set trials to the column of their totals",
    "ns": "write cr for a natural spline",
    "ln": "write log",
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod, ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
LOGIC: dict[type, Callable[..., Any]] = {
    ast.Eq: np.equal, ast.NotEq: np.not_equal, ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater,
    ast.GtE: np.greater_equal, ast.BitAnd: np.logical_and, ast.BitOr: np.logical_or, ast.Invert: np.logical_not,
}  # fmt: skip


class NotAllowedError(Exception):
    """The message completes 'the term ...'."""


def column_node(name: str) -> ast.Name:
    return ast.Name(name if name.isidentifier() else f"`{name}`")


def column_of(node: ast.Name) -> str:
    return node.id[1:-1] if node.id.startswith("`") else node.id


def function_of(node: ast.expr) -> str:
    """The name of what is called, or '' if this is no call."""
    return ast.unparse(node.func).removeprefix("np.") if isinstance(node, ast.Call) else ""


def _literal(node: ast.expr, listed: bool = False) -> Any:
    if isinstance(node, ast.List | ast.Tuple) and not listed:
        return [_literal(part, True) for part in node.elts]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and _is_number(node.operand):
        return -_literal(node.operand)
    if not isinstance(node, ast.Constant) or not (_is_number(node) or isinstance(node.value, str | None)):
        raise NotAllowedError(f"needs a plain number or a name in quotes where it has {ast.unparse(node)}")
    return node.value


def options(call: ast.Call, skip: int = 1) -> tuple[list[Any], dict[str, Any]]:
    """A call's arguments after the data. They are constants, or lists of them."""
    if any((word.arg or "_").startswith("_") for word in call.keywords):
        raise NotAllowedError("has an option that does not exist")
    return list(map(_literal, call.args[skip:])), {str(word.arg): _literal(word.value) for word in call.keywords}


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and abs(node.value) < 1e300


def grouping_options(call: ast.Call) -> tuple[str, Any, list[Any] | None]:
    """Of C(...): the name of its contrasts, the baseline that it asks for, and the order of levels that it gives."""
    given = dict(zip(["contrasts"], call.args[1:], strict=False)) | {str(w.arg): w.value for w in call.keywords}
    coding = given.pop("contrasts", ast.Name("Treatment"))
    name = function_of(coding) or ast.unparse(coding).strip("`")
    name = CONTRASTS.get(name, name.removeprefix("contr."))
    arguments, keywords = options(coding, 0) if isinstance(coding, ast.Call) else ([], {})
    baseline = [*arguments, *keywords.values()]
    order = _literal(given.pop("levels")) if "levels" in given else None
    if name not in CONTRASTS.values() or len(baseline) > (name == "treatment") or given or len(call.args) > 2:
        raise NotAllowedError(
            f"may have after its column only levels=[...], Treatment('baseline'), {', '.join(list(CONTRASTS)[1:])}"
        )
    if not isinstance(order, list | None):
        raise NotAllowedError("needs a list for its levels")
    return name, baseline[0] if baseline else None, order


def check(node: ast.expr, use: Use = "either", whole: bool = True, depth: int = 0) -> Iterator[tuple[str, Use]]:
    """Each column of the expression, and what it is used as. It raises at anything that is not allowed.

    Only a `whole` term, or one that is merely scaled, may give several columns.
    """
    if depth > MOST_DEPTH:
        raise NotAllowedError("is nested too deeply")
    parts: list[tuple[ast.expr, Use]] = []
    function = function_of(node)
    match node:
        case ast.Name():
            yield column_of(node), use
        case ast.Constant() if _is_number(node) or (isinstance(node.value, str) and use == "either"):
            pass
        case ast.BinOp(op=ast.BitXor()):
            raise NotAllowedError("uses ^, which is not a power in Python; write **")
        case ast.BinOp() if type(node.op) in OPERATORS | LOGIC:
            parts = [(node.left, "numbers"), (node.right, "numbers")]
        case ast.UnaryOp() if type(node.op) in OPERATORS | LOGIC:
            parts = [(node.operand, "numbers")]
        case ast.Compare() if all(type(op) in LOGIC for op in node.ops):
            inner: Use = "either" if all(isinstance(op, ast.Eq | ast.NotEq) for op in node.ops) else "numbers"
            parts = [_check_side(side, inner) for side in (node.left, *node.comparators)]
        case ast.Call():
            parts = [_check_call(node, function, whole, depth)]
        case _:
            raise NotAllowedError("may hold only columns, numbers and arithmetic (put odd column names in backticks)")
    for part, inner in parts:
        yield from check(part, inner, whole and function in ("I", *SCALINGS), depth + 1)


def _check_side(side: ast.expr, use: Use) -> tuple[ast.expr, Use]:
    if use == "either" and isinstance(side, ast.Call) and is_plain_grouping(side):
        return side.args[0], "levels"
    return side, "either" if isinstance(side, ast.Constant) else use


def _check_call(call: ast.Call, function: str, whole: bool, depth: int) -> tuple[ast.expr, Use]:
    if function in ALTERNATIVES:
        raise NotAllowedError(f"calls {function}, which is not supported; {ALTERNATIVES[function]}")
    if function not in (*ELEMENTWISE, "I", *GROUPINGS, *SCALINGS, *BASES):
        raise NotAllowedError(f"calls {function}, but a formula may call only {', '.join(FUNCTIONS)}")
    if not call.args or (function in (*ELEMENTWISE, "I") and (call.args[1:] or call.keywords)):
        raise NotAllowedError(f"must give {function} one column or expression")
    if (function in BASES and not whole) or (function in GROUPINGS and depth):
        raise NotAllowedError(f"does arithmetic on {function}, which gives several columns; use ':' to multiply them")
    if function in GROUPINGS:
        grouping_options(call)
        return call.args[0], "levels"
    arguments, keywords = options(call)
    sizes = [*arguments, *(keywords.get(name) for name in ("df", "degree", "knots", "constraints"))]
    sizes = [len(size) if isinstance(size, list) else size for size in sizes]
    if function in BASES and any(isinstance(size, int | float) and not 0 <= size <= MOST_DEGREE for size in sizes):
        raise NotAllowedError(f"needs a plain number up to {MOST_DEGREE} for its size")
    if function in SCALINGS and any(isinstance(option, list) for option in (*arguments, *keywords.values())):
        raise NotAllowedError("needs plain numbers for its options")
    return call.args[0], "numbers"


def is_plain_grouping(node: ast.expr) -> bool:
    """True of C(g), which is the column's levels as they were typed."""
    match node:
        case ast.Call(args=[ast.Name()], keywords=[]):
            return function_of(node) in GROUPINGS
    return False


def as_typed(name: str) -> str:
    """Where a column's levels are kept, if the column itself is read as numbers: 3.1 and 3.10 are still two levels."""
    return f"C({name})"


def is_categorical(values: Any) -> bool:
    return isinstance(values, pd.Series) and isinstance(values.dtype, pd.CategoricalDtype)
