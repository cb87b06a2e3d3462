"""The values of a formula's expressions, once `expressions.py` has checked them.

Every operation works row by row, or by what it learnt from the fitted rows, so no row's value depends on another's.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import expressions
from bayes_gallery.data.formulas.expressions import BASES, LOGIC, OPERATORS, SCALINGS, function_of, is_categorical
from bayes_gallery.data.formulas.formula import Factor
from bayes_gallery.data.readers import dates, levels
from bayes_gallery.data.readers.tables import key
from bayes_gallery.data.wording import listing


@dataclass
class Evaluator:
    """The values of checked expressions. True is 1, False is 0, and NaN passes through everything."""

    frame: pd.DataFrame
    """Columns of floats, and Categoricals."""
    states: dict[str, Any]
    """What each scaling and basis learnt from the fitted rows, by the text of its call."""
    fitting: bool
    has_intercept: bool = True
    zones: Mapping[str, dates.Zone] = field(default_factory=dict)
    """Of the columns that have a time zone. A date that is compared with one is in that zone."""
    categories: Mapping[str, list[Any]] = field(default_factory=dict)
    """For prediction: the fitted levels of each C(...), by its label."""

    def factor(self, factor: Factor) -> Any:
        """Numbers in one column or several, or a Categorical."""
        if not isinstance(factor.tree, ast.Call) or function_of(factor.tree) not in expressions.GROUPINGS:
            return self(factor.tree)
        inner = factor.tree.args[0]
        values = pd.Series(self(factor.tree if isinstance(inner, ast.Name) else inner), self.frame.index)
        if _is_logical(inner):
            values = values.map({0.0: False, 1.0: True})
        elif values.dtype == float:
            whole = isinstance(inner, ast.Name) and (values % 1 == 0).all()  # to label it [T.2] and not [T.2.0]
            values = values.astype("int64") if whole else values.where(np.isfinite(values))
        if not self.fitting:
            return levels.categorical(values, self.categories[factor.label])
        known, order = values.astype("category").cat.categories.tolist(), expressions.grouping_options(factor.tree)[2]
        ordered = known if order is None else [self.level(level, known, factor.label) for level in order]
        if order is not None and sorted(ordered) != sorted(known):
            raise InputError(f"{factor.label} must list each of the levels {listing(known, 12)} once")
        return levels.categorical(values, ordered)

    def with_contrasts(self, factor: Factor, values: pd.Series) -> Any:
        """The Categorical of a C(...), marked with the contrasts by which formulaic is to code it."""
        assert isinstance(factor.tree, ast.Call)
        name, baseline, _ = expressions.grouping_options(factor.tree)
        asked = [] if baseline is None else [self.level(baseline, values.cat.categories.tolist(), factor.label)]
        return transforms.C(values, getattr(transforms.ContrastsRegistry, name)(*asked))

    def __call__(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return self.frame[expressions.column_of(node)]
            case ast.Call(args=[ast.Name() as name, *_]) if function_of(node) in expressions.GROUPINGS:
                return self.frame.get(expressions.as_typed(expressions.column_of(name)), self(name))
            case ast.Constant():
                return node.value
            case ast.BinOp():
                return _apply(type(node.op), self.operand(node, node.left), self.operand(node, node.right))
            case ast.UnaryOp():
                return _apply(type(node.op), self.operand(node, node.operand))
            case ast.Compare():
                sides = [self(side) for side in (node.left, *node.comparators)]
                pairs = zip(node.ops, sides, sides[1:], strict=False)
                names = {key(expressions.column_of(part)) for part in ast.walk(node) if isinstance(part, ast.Name)}
                zones = {self.zones[name] for name in names if name in self.zones} or {0}
                zone = zones.pop() if len(zones) == 1 else None
                return np.prod(np.broadcast_arrays(*(self.compare(type(op), a, b, zone) for op, a, b in pairs)), axis=0)
        assert isinstance(node, ast.Call)
        function, values = function_of(node), self.numbers(node.args[0])
        if function in SCALINGS | BASES:
            return self.transform(node, values, *expressions.options(node))
        return values if function == "I" else getattr(np, function)(values)

    def numbers(self, node: ast.expr) -> Any:
        values = self(node)
        if is_categorical(values):  # of True and False
            return _booleans(values)
        return np.asarray(values, dtype=float) if isinstance(values, pd.Series | int | float) else values

    def operand(self, operation: ast.BinOp | ast.UnaryOp, node: ast.expr) -> Any:
        """Logic on other numbers than 0 and 1 is a mistake, as in k == 1 | 2 or ~x > 5."""
        values = self.numbers(node)
        if self.fitting and type(operation.op) in LOGIC and not (np.isin(values, (0, 1)) | np.isnan(values)).all():
            raise InputError(
                f"in {ast.unparse(operation)}, {ast.unparse(node)} is not true or false; give &, | and ~ whole"
                " comparisons, as in (k == 1) | (k == 2) or ~(x > 5)"
            )
        return values

    def transform(self, call: ast.Call, values: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        function, text = function_of(call), ast.unparse(call)
        state = self.states.setdefault(text, {}) if self.fitting else self.states[text]
        if not self.fitting and not state and not (keywords.get("raw") or arguments[1:2] == [True]):
            raise KeyError(text)
        if function == "bs" or keywords.get("extrapolation") == "raise":  # such a row is then not scored
            keywords["extrapolation"] = keywords.get("extrapolation", "raise").replace("raise", "na")
        if function == "cr" and self.has_intercept:  # its columns would otherwise add up to the intercept's
            keywords.setdefault("constraints", "center")
        if isinstance(state.get("constraints"), list):
            state["constraints"] = np.array(state["constraints"])
        return (SCALINGS | BASES)[function](values, *arguments, **keywords, _state=state)

    def compare(self, operator: type, left: Any, right: Any, zone: dates.Zone) -> Any:
        """Levels are compared by name, and booleans as 1 and 0. Text beside numbers is a number or a date."""
        groups = [side for side in (left, right) if is_categorical(side)]
        if np.ndim(left) and np.ndim(right) and all(levels.are_booleans(group.cat.categories) for group in groups):
            return _apply(operator, *(_booleans(side) if is_categorical(side) else side for side in (left, right)))
        if not groups:
            return _apply(operator, *(_number_in(s, zone) if isinstance(s, str) else s for s in (left, right)))
        if operator not in (ast.Eq, ast.NotEq) or any(np.ndim(s) and not is_categorical(s) for s in (left, right)):
            raise InputError(f"{groups[0].name!r} holds categories, which can only be == or != to a level")
        known = list(groups[0].cat.categories)
        names = [s.to_numpy(object) if np.ndim(s) else self.level(s, known, str(groups[0].name)) for s in (left, right)]
        return np.asarray(LOGIC[operator](*names), dtype=float)

    def level(self, given: Any, known: list[Any], name: str) -> Any:
        """The level that a constant of the formula names."""
        texts: Mapping[str, Any] = {str(level): level for level in known}
        found = levels.find_level(str(given), list(texts), is_number=not isinstance(given, str))
        found = found or levels.same_boolean(str(given), list(texts))
        if found is None and self.fitting:
            raise InputError(f"the formula names the level {given!r}, but those of {name!r} are {listing(known, 12)}")
        return given if found is None else texts[found]


def _booleans(values: pd.Series) -> np.ndarray:
    return np.asarray(values.astype("str").str.lower().map(levels.BOOLEANS), dtype=float)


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


def _is_logical(node: ast.expr) -> bool:
    if function_of(node) == "I" and isinstance(node, ast.Call):
        return _is_logical(node.args[0])
    return isinstance(node, ast.Compare) or (isinstance(node, ast.BinOp | ast.UnaryOp) and type(node.op) in LOGIC)
