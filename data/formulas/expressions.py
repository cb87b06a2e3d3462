"""The expressions inside a formula, such as log(x) or C(k, Sum): what they may hold, and their values.

A saved fit carries its formula, so an expression must never run code. It is parsed into a syntax tree, the tree is
checked against the little that is allowed, and `Evaluator` walks it. Nothing is passed to `eval`, by us or a library.
Every operation works row by row, or by what it learnt from the fitted rows, so no row's value depends on another's.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from formulaic import transforms
from formulaic.transforms.patsy_compat import standardize

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import dates, levels
from bayes_gallery.data.readers.tables import key
from bayes_gallery.data.wording import listing

type Use = Literal["numbers", "levels", "either"]

MOST_DEGREE = 50
MOST_DEPTH = 100

ELEMENTWISE = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt", "square", "tanh")
SCALINGS = {"center": transforms.center, "scale": transforms.scale, "standardize": standardize}
BASES = {"poly": transforms.poly, "bs": transforms.basis_spline, "cr": transforms.natural_cubic_spline}
CONTRASTS = {name: name.lower() for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")}
TRUTHS = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
GROUPINGS = ("C", "factor", "as.factor")
FUNCTIONS = (*ELEMENTWISE, "I", "C", "factor", *SCALINGS, *BASES, *CONTRASTS)
INSTEAD = {
    "offset": "for a Poisson regression set exposure to the column itself, without its log; for a linear one subtract"
    " it from the outcome, as in I(y - x)",
    "cbind": "give one row for each trial, with its outcome as yes or no",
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


def _options(call: ast.Call, skip: int = 1) -> tuple[list[Any], dict[str, Any]]:
    """A call's arguments after the data. They are constants, or lists of them."""

    def literal(node: ast.expr, listed: bool = False) -> Any:
        if isinstance(node, ast.List | ast.Tuple) and not listed:
            return [literal(part, True) for part in node.elts]
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and _is_number(node.operand):
            return -literal(node.operand)
        if not isinstance(node, ast.Constant) or not (_is_number(node) or isinstance(node.value, str | None)):
            raise NotAllowedError(f"needs a plain number or a name in quotes where it has {ast.unparse(node)}")
        return node.value

    if any((word.arg or "_").startswith("_") for word in call.keywords):
        raise NotAllowedError("has an option that does not exist")
    return [literal(part) for part in call.args[skip:]], {str(word.arg): literal(word.value) for word in call.keywords}


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and abs(node.value) < 1e300


def grouping_options(call: ast.Call) -> tuple[str, Any, list[Any] | None]:
    """Of C(...): the name of its contrasts, the baseline that it asks for, and the order of levels that it gives."""
    given = dict(zip(["contrasts"], call.args[1:], strict=False)) | {str(w.arg): w.value for w in call.keywords}
    coding = given.pop("contrasts", ast.Name("Treatment"))
    name = function_of(coding) or ast.unparse(coding).strip("`")
    name = CONTRASTS.get(name, name.removeprefix("contr."))
    arguments, keywords = _options(coding, 0) if isinstance(coding, ast.Call) else ([], {})
    baseline = [*arguments, *keywords.values()]
    order = _options(ast.Call(call.func, [given.pop("levels")], []), 0)[0][0] if "levels" in given else None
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
            sides = [node.left, *node.comparators]
            parts = [_check_side(side, inner) for side in sides]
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
    if function in INSTEAD:
        raise NotAllowedError(f"calls {function}, which is not supported; {INSTEAD[function]}")
    if function not in (*ELEMENTWISE, "I", *GROUPINGS, *SCALINGS, *BASES):
        raise NotAllowedError(f"calls {function}, but a formula may call only {', '.join(FUNCTIONS)}")
    if not call.args or (function in (*ELEMENTWISE, "I") and (call.args[1:] or call.keywords)):
        raise NotAllowedError(f"must give {function} one column or expression")
    if (function in BASES and not whole) or (function in GROUPINGS and depth):
        raise NotAllowedError(f"does arithmetic on {function}, which gives several columns; use ':' to multiply them")
    if function in GROUPINGS:
        grouping_options(call)
        return call.args[0], "levels"
    arguments, keywords = _options(call)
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


def is_logical(node: ast.expr) -> bool:
    if function_of(node) == "I" and isinstance(node, ast.Call):
        return is_logical(node.args[0])
    return isinstance(node, ast.Compare) or (isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in LOGIC)


@dataclass
class Evaluator:
    """The values of checked expressions. A truth is 1 or 0, and NaN passes through everything."""

    frame: pd.DataFrame
    """Columns of floats, and Categoricals."""
    states: dict[str, Any]
    """What each scaling and basis learnt from the fitted rows, by the text of its call."""
    fitting: bool
    has_intercept: bool = True
    zones: Mapping[str, dates.Zone] = field(default_factory=dict)
    """Of the columns that have a time zone. A date that is compared with one is in that zone."""

    def __call__(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return self.frame[column_of(node)]
            case ast.Call(args=[ast.Name() as name, *_]) if function_of(node) in GROUPINGS:
                return self.frame.get(as_typed(column_of(name)), self(name))
            case ast.Constant():
                return node.value
            case ast.BinOp():
                return _apply(type(node.op), self.operand(node, node.left), self.operand(node, node.right))
            case ast.UnaryOp():
                return _apply(type(node.op), self.operand(node, node.operand))
            case ast.Compare():
                sides = [self(side) for side in (node.left, *node.comparators)]
                pairs = zip(node.ops, sides, sides[1:], strict=False)
                names = {key(column_of(part)) for part in ast.walk(node) if isinstance(part, ast.Name)}
                zones = {self.zones[name] for name in names if name in self.zones} or {0}
                zone = zones.pop() if len(zones) == 1 else None
                return np.prod(np.broadcast_arrays(*(self.compare(type(op), a, b, zone) for op, a, b in pairs)), axis=0)
        assert isinstance(node, ast.Call)
        function, values = function_of(node), self.numbers(node.args[0])
        if function == "I" or function in ELEMENTWISE:
            return values if function == "I" else getattr(np, function)(values)
        return self.transform(node, function, values)

    def numbers(self, node: ast.expr) -> Any:
        values = self(node)
        if is_categorical(values):  # of True and False
            return _truths(values)
        return np.asarray(values, dtype=float) if isinstance(values, pd.Series | int | float) else values

    def operand(self, operation: ast.BinOp | ast.UnaryOp, node: ast.expr) -> Any:
        """Logic on other numbers than 0 and 1 is a slip, as in k == 1 | 2 or ~x > 5."""
        values = self.numbers(node)
        if self.fitting and type(operation.op) in LOGIC and not (np.isin(values, (0, 1)) | np.isnan(values)).all():
            raise InputError(
                f"in {ast.unparse(operation)}, {ast.unparse(node)} is not true or false; give &, | and ~ whole"
                " comparisons, as in (k == 1) | (k == 2) or ~(x > 5)"
            )
        return values

    def transform(self, call: ast.Call, function: str, values: Any) -> Any:
        state = self.states.setdefault(ast.unparse(call), {}) if self.fitting else self.states[ast.unparse(call)]
        arguments, keywords = _options(call)
        if not self.fitting and not state and not (keywords.get("raw") or arguments[1:2] == [True]):
            raise KeyError(ast.unparse(call))
        if function == "bs" or keywords.get("extrapolation") == "raise":  # such a row is then not scored
            keywords["extrapolation"] = keywords.get("extrapolation", "raise").replace("raise", "na")
        if function == "cr" and self.has_intercept:  # its columns would otherwise add up to the intercept's
            keywords.setdefault("constraints", "center")
        if isinstance(state.get("constraints"), list):
            state["constraints"] = np.array(state["constraints"])
        return (SCALINGS | BASES)[function](values, *arguments, **keywords, _state=state)

    def compare(self, operator: type, left: Any, right: Any, zone: dates.Zone) -> Any:
        """Levels are compared by name, and truths as 1 and 0. Text beside numbers is a number or a date."""
        groups = [side for side in (left, right) if is_categorical(side)]
        if np.ndim(left) and np.ndim(right) and all(are_truths(group.cat.categories) for group in groups):
            return _apply(operator, *(_truths(side) if is_categorical(side) else side for side in (left, right)))
        if not groups:
            return _apply(operator, *(_number_in(s, zone) if isinstance(s, str) else s for s in (left, right)))
        if operator not in (ast.Eq, ast.NotEq) or any(
            np.ndim(s) and all(s is not g for g in groups) for s in (left, right)
        ):
            raise InputError(f"{groups[0].name!r} holds categories, which can only be == or != to a level")
        known = list(groups[0].cat.categories)
        names = [s.to_numpy(object) if np.ndim(s) else self.level(s, known, str(groups[0].name)) for s in (left, right)]
        return np.asarray(LOGIC[operator](*names), dtype=float)

    def level(self, given: Any, known: list[Any], name: str) -> Any:
        """The level that a constant of the formula names."""
        texts: Mapping[str, Any] = {str(level): level for level in known}
        found = levels.find_level(str(given), list(texts), is_number=not isinstance(given, str))
        found = found or same_truth(str(given), list(texts))
        if found is None and self.fitting:
            raise InputError(f"the formula names the level {given!r}, but those of {name!r} are {listing(known, 12)}")
        return given if found is None else texts[found]


def is_categorical(values: Any) -> bool:
    return isinstance(values, pd.Series) and isinstance(values.dtype, pd.CategoricalDtype)


def are_truths(known: Iterable[Any]) -> bool:
    return all(str(level).lower() in TRUTHS for level in known)


def same_truth(text: str, known: Sequence[str]) -> str | None:
    """The level True for a 1, the level 0 for a False, and so on, if every level is a truth."""
    same = [level for level in known if TRUTHS.get(level.lower()) == TRUTHS.get(text.lower())]
    return same[0] if len(same) == 1 and are_truths(known) else None


def _truths(values: pd.Series) -> np.ndarray:
    return np.asarray(values.astype("str").str.lower().map(TRUTHS), dtype=float)


def _number_in(text: str, zone: dates.Zone) -> float:
    if (number := levels.as_number(text)) is not None:
        return float(number)
    if not text[:4].isdigit() or np.isnan(dates.as_days(pd.Series([text])).iloc[0]):
        raise InputError(
            f"the formula compares numbers with {text!r}, which is neither a number nor a date as 2021-01-31"
        )
    if np.isnan(day := dates.as_days(pd.Series([text]), zone).iloc[0]):
        raise InputError(f"the formula's {text!r} needs its offset from UTC; write it as {dates.ZONED_EXAMPLE}")
    return float(day)


def _apply(operator: type, *operands: Any) -> Any:
    operands = tuple(np.asarray(operand, dtype=float) for operand in operands)
    if operator in OPERATORS:
        return OPERATORS[operator](*operands)
    return np.where(np.isnan(operands[0]) | np.isnan(operands[-1]), np.nan, LOGIC[operator](*operands))
