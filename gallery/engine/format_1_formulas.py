"""Rewrite the formula of a format-1 fit so that it gives the values that it gave when it was fitted.

Release 0.1 had formulaic run each expression as Python on pandas columns. So the sum of two truths was their "or", a
minus before one was its "not", & and | bound more tightly than comparisons, and a level had to be spelt exactly.
"""

import ast
import re
import unicodedata
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.evaluator import Evaluator
from bayes_gallery.data.formulas.expressions import BASES, ELEMENTWISE, SCALINGS, column_of, function_of
from bayes_gallery.data.formulas.syntax import TOKEN, expression_at, python_tree, with_logic_as_signs

type Kind = Literal["truth", "whole", "number", "level", "text"]
"""The types that pandas gave: bool, int, float, category; and a constant that is no number."""


def _names(node: ast.AST) -> list[ast.Name]:
    called = {id(part) for call in ast.walk(node) if isinstance(call, ast.Call) for part in ast.walk(call.func)}
    return [part for part in ast.walk(node) if isinstance(part, ast.Name) and id(part) not in called]


def _is_zero_or_one(node: ast.expr, kind: Kind) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return all(_is_zero_or_one(side, kind) for side in (node.left, node.right))
    return kind == "truth" or isinstance(node, ast.Compare) or (isinstance(node, ast.Constant) and node.value in (0, 1))


def _worked_out(option: ast.expr) -> ast.expr:
    """An option could be arithmetic, as in knots=[1/3, 2/3]."""
    if isinstance(option, ast.List | ast.Tuple):
        return type(option)([_worked_out(part) for part in option.elts])
    is_arithmetic = all(isinstance(part, ast.BinOp | ast.UnaryOp | ast.Constant) for part in _parts(option))
    if not is_arithmetic or not any(isinstance(part, ast.BinOp) for part in _parts(option)):
        return option
    with np.errstate(all="ignore"):
        value = float(Evaluator(pd.DataFrame(), {}, fitting=False)(option))
    return ast.Constant(int(value) if value.is_integer() else value)


def _parts(node: ast.expr) -> list[ast.expr]:
    return [part for part in ast.walk(node) if isinstance(part, ast.expr)]


@dataclass
class Rewriter:
    levels: Mapping[str, Sequence[str]]
    """Of each column that was read as text."""
    old_states: Mapping[str, Any]
    states: dict[str, Any] = field(default_factory=dict)
    """What each scaling and basis learnt, by the new text of its call."""
    labels: dict[str, str] = field(default_factory=dict)
    """Each expression's new label, by its old one."""

    def formula(self, text: str) -> str:
        found = list(TOKEN.finditer(text))
        tokens, pieces, at, done = [*(match[0] for match in found), ""], [], 0, 0
        is_predictor = False  # the outcome is not evaluated again, and what its transforms learnt was not kept
        while at < len(found):
            is_predictor |= tokens[at] == "~"
            if (written := expression_at(tokens, at)) and is_predictor:
                pieces += [text[done : found[at].start()], self.factor(written)]
                done = found[at + len(written) - 1].end()
            at += len(written) or 1
        return "".join([*pieces, text[done:]])

    def factor(self, written: Sequence[str]) -> str:
        tree = python_tree(written)
        for name in _names(tree):  # as Python spells an identifier
            name.id = unicodedata.normalize("NFKC", name.id) if name.id.isidentifier() else name.id
        for part in _parts(tree):  # formulaic put backticks back wherever it saw the name
            for token in dict.fromkeys(token for token in written if token[0] == "`" and token[1:-1].isidentifier()):
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    part.value = part.value.replace(token[1:-1], token)
        odd = {name.id for name in _names(tree) if not name.id.isidentifier()}
        has_state = any(function_of(part) in SCALINGS | BASES for part in _parts(tree))
        if has_state and len({re.sub(r"\W", "_", name) for name in odd}) < len(odd):
            raise InputError(f"it does not say which centres and scales belong to which column in {ast.unparse(tree)}")
        as_labelled = deepcopy(tree)
        for name in _names(as_labelled):
            name.id = f"`{name.id}`" if f"`{name.id}`" in written else name.id
        if (old := ast.unparse(as_labelled)) not in self.labels:
            new = with_logic_as_signs(self.expression(tree)[0])
            while ast.unparse(new) in self.labels.values():  # two terms that now read alike still have two coefficients
                if isinstance(new, ast.Call) and function_of(new) == "C":
                    new.args[0] = ast.Call(ast.Name("I"), [new.args[0]], [])
                else:
                    new = ast.Call(ast.Name("I"), [new], [])
            self.labels[old] = ast.unparse(new)
        return f"{{{self.labels[old]}}}" if written[0] == "{" else self.labels[old]

    def expression(self, node: ast.expr) -> tuple[ast.expr, Kind]:
        match node:
            case ast.Name():
                return node, "level" if column_of(node) in self.levels else "number"
            case ast.Constant():
                kinds: dict[type, Kind] = {bool: "truth", int: "whole", float: "number"}
                return node, kinds.get(type(node.value), "text")
            case ast.UnaryOp():
                return self.unary(node)
            case ast.BinOp():
                return self.binary(node)
            case ast.Compare():
                return self.comparison(node), "truth"
            case ast.Call() if node.args:
                return self.call(node)
        return node, "number"  # and the parser will refuse it

    def unary(self, node: ast.UnaryOp) -> tuple[ast.expr, Kind]:
        operand, kind = self.expression(node.operand)
        if kind == "truth" and _names(operand):
            return ast.UnaryOp(ast.Invert() if isinstance(node.op, ast.USub) else node.op, operand), kind
        if isinstance(node.op, ast.Invert):
            return ast.BinOp(ast.Constant(-1), ast.Sub(), operand), "whole"
        return ast.UnaryOp(node.op, operand), "whole" if kind == "truth" else kind

    def binary(self, node: ast.BinOp) -> tuple[ast.expr, Kind]:
        sides = [self.expression(node.left), self.expression(node.right)]
        (left, right), kinds = (side for side, _ in sides), {kind for _, kind in sides}
        if isinstance(node.op, ast.BitAnd | ast.BitOr):
            wide = [side for side, kind in sides if kind == "whole" and not _is_zero_or_one(side, kind)]
            if wide and ("truth" not in kinds or any(function_of(part) in SCALINGS for part in _parts(node))):
                raise InputError(f"{ast.unparse(node)} worked on the bits of whole numbers")
            if wide and isinstance(node.op, ast.BitAnd):  # beside a truth, only the last bit counted
                left, right = (ast.BinOp(s, ast.Mod(), ast.Constant(2)) if s in wide else s for s in (left, right))
            return ast.BinOp(left, node.op, right), "whole" if kinds == {"whole"} else "truth"
        if kinds == {"truth"} and isinstance(node.op, ast.Add | ast.Mult) and _names(node):
            return ast.BinOp(left, ast.BitOr() if isinstance(node.op, ast.Add) else node.op, right), "truth"
        is_whole = kinds <= {"truth", "whole"} and not isinstance(node.op, ast.Div)
        return ast.BinOp(left, node.op, right), "whole" if is_whole else "number"

    def comparison(self, node: ast.Compare) -> ast.expr:
        """Things of different kinds were never equal. Each column stays, so that a row that lacks it is not scored."""
        sides = [self.expression(side) for side in (node.left, *node.comparators)]
        kinds = {kind for _, kind in sides}
        if kinds == {"level", "text"}:
            (column,), (level,) = _names(node), (side.value for side, _ in sides if isinstance(side, ast.Constant))
            may_be_equal = level in self.levels[column_of(column)]
        else:
            may_be_equal = kinds == {"level"} or not kinds & {"level", "text"}
        if may_be_equal:
            return ast.Compare(sides[0][0], node.ops, [side for side, _ in sides[1:]])
        opposite = ast.NotEq() if isinstance(node.ops[0], ast.Eq) else ast.Eq()
        first, *second = (ast.Compare(side, [opposite], [side]) for side, _ in sides if _names(side))
        return ast.BinOp(first, ast.BitAnd(), second[0]) if second else first

    def call(self, node: ast.Call) -> tuple[ast.expr, Kind]:
        function, old = function_of(node), ast.unparse(node)
        inner, kind = self.expression(node.args[0])
        if function in ("I", "C") and function_of(inner) == "C" and not node.args[1:] + node.keywords:
            return inner, kind
        options = [ast.keyword(word.arg, _worked_out(word.value)) for word in node.keywords]
        new = with_logic_as_signs(ast.Call(node.func, [inner, *map(_worked_out, node.args[1:])], options))
        if function in SCALINGS | BASES:
            self.states[ast.unparse(new)] = self.state_of(old)
        if function in ("I", "abs"):
            return new, kind
        if function == "square":
            return new, "number" if kind == "number" else "whole"
        if function in ELEMENTWISE and kind == "truth":  # NumPy worked in half precision
            with np.errstate(all="ignore"):
                no, yes = getattr(np, function)(np.array([False, True])).tolist()
            step = ast.BinOp(ast.Constant(yes - no), ast.Mult(), inner)
            new = ast.Call(ast.Name("I"), [ast.BinOp(ast.Constant(no), ast.Add(), step)], [])
        return new, "number"

    def state_of(self, call: str) -> Any:
        """Formulaic writes `dose mg` as dose_mg, with ten random letters after it if that name is taken."""
        parts = [
            "_?" + re.sub(r"\W", "_", part) + "(_[a-z]{10})?" if i % 2 else re.escape(part)
            for i, part in enumerate(call.split("`"))
        ]
        found = [name for name in self.old_states if re.fullmatch("".join(parts), name)]
        states = [self.old_states[name] for name in found if len(name) == max(map(len, found))]
        if not states or any(state != states[0] for state in states):
            raise InputError(f"it does not say which centres and scales belong to {call}")
        return states[0]
