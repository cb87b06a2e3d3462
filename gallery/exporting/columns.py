"""Code that reads a regression's rows with pandas and makes its columns.

Every name and level of the user's enters it through `repr`, and a formula only through its checked syntax tree.
"""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.formulas import design, expressions
from bayes_gallery.data.formulas.expressions import as_typed, is_categorical
from bayes_gallery.data.formulas.formula import Factor, Side
from bayes_gallery.data.formulas.groups import coding_of
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.recipe import Recipe

SIGNS: dict[type, str] = {ast.Add: "+", ast.UAdd: "+", ast.Sub: "-", ast.USub: "-", ast.Mult: "*", ast.Div: "/"}
SIGNS |= {ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
SIGNS |= {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


class Preparation(NamedTuple):
    code: str
    """It takes HERE, the script's folder, and defines outcome, terms, and varying_N and group_N for each grouping."""
    rows: bytes | None
    """The file that it reads, if that is not the user's own."""


def _expression(node: ast.expr, recipe: Recipe) -> str:
    """LookupError for what has no short form in pandas."""
    match node:
        case ast.Name():
            return f"data[{expressions.column_of(node)!r}]"
        case ast.Constant():
            return repr(node.value)
        case ast.BinOp():
            return f"({_expression(node.left, recipe)} {SIGNS[type(node.op)]} {_expression(node.right, recipe)})"
        case ast.UnaryOp():
            return f"({SIGNS[type(node.op)]}{_expression(node.operand, recipe)})"
        case ast.Compare(ops=[operator], comparators=[right]):
            return f"(1.0 * ({_expression(node.left, recipe)} {SIGNS[type(operator)]} {_expression(right, recipe)}))"
        case ast.Call(args=[inner, *_]):
            function, code = expressions.function_of(node), _expression(inner, recipe)
            if function in expressions.SCALINGS:
                state = recipe["transforms"][ast.unparse(node)]
                return f"(({code} - {float(state.get('center') or 0)!r}) / {float(state.get('scale') or 1)!r})"
            return {"I": code, **{name: f"np.{name}({code})" for name in expressions.ELEMENTWISE}}[function]
    raise LookupError


def _pieces(factor: Factor, values: Any, frame: pd.DataFrame, recipe: Recipe) -> Iterator[tuple[str, str]]:
    """The labels that a factor's columns may have in a term's name, with their code."""
    with suppress(LookupError):
        if is_categorical(values):
            inner = factor.tree.args[0] if isinstance(factor.tree, ast.Call) else factor.tree
            typed = as_typed(expressions.column_of(inner)) if isinstance(inner, ast.Name) else ""
            code = f"data[{typed!r}]" if typed in frame and inner is not factor.tree else _expression(inner, recipe)
            for level in recipe["categories"][factor.label]:
                yield from ((f"{factor.label}[{mark}{level}]", f"({code} == {level!r})") for mark in ("T.", ""))
        elif expressions.function_of(factor.tree) == "poly" and isinstance(factor.tree, ast.Call):
            code, x = _expression(factor.tree.args[0], recipe), frame[factor.uses[0][0]].to_numpy(float)
            for at, column in enumerate(
                np.asarray(values).T if isinstance(factor.tree.args[0], ast.Name) else (), start=1
            ):
                fitted = np.polyfit(x - x.mean(), column, at).tolist()
                yield from (
                    (f"{factor.label}[{n}]", f"np.polyval({fitted!r}, {code} - {float(x.mean())!r})") for n in [at]
                )
        else:
            yield factor.label, _expression(factor.tree, recipe)


def _product(label: str, pieces: dict[str, str]) -> str | None:
    if label in pieces:
        return pieces[label]
    splits = ((label[:at], label[at + 1 :]) for at, sign in enumerate(label) if sign == ":")
    return next(
        (f"{pieces[head]} * {rest}" for head, tail in splits if head in pieces and (rest := _product(tail, pieces))),
        None,
    )


class _Writer:
    def __init__(self, problem: Regression, translates: bool) -> None:
        self.problem, self.translates, self.rows = problem, translates, problem.rows.copy()
        self.expected: dict[str, np.ndarray] = {"outcome": problem.observed}

    def stored(self, label: str, values: np.ndarray) -> str:
        """A column that is worked out here, and written with the rows."""
        while label in self.problem.rows:
            label += "'"
        self.rows[label] = values
        return f"data[{label!r}]"

    def columns(self, side: Side, recipe: Recipe) -> dict[str, tuple[str, np.ndarray]]:
        frame = self.problem.rows
        matrix, values = design.matrix_at(frame, recipe, side)
        pieces = dict(
            pair for factor in values for pair in _pieces(factor, values[factor], frame, recipe) if self.translates
        )
        codes = {label: _product(label, pieces | {"Intercept": "1.0"}) for label in matrix}
        return {
            label: (code or self.stored(label, matrix[label].to_numpy()), matrix[label].to_numpy())
            for label, code in codes.items()
        }

    def table(self, name: str, columns: dict[str, tuple[str, np.ndarray]]) -> str:
        self.expected[name] = np.column_stack(
            [np.empty((len(self.rows), 0)), *(values for _, values in columns.values())]
        )
        lines = "".join(f"        {label!r}: {code},\n" for label, (code, _) in columns.items())
        return f"{name} = pd.DataFrame(\n    {{\n{lines}    }},\n    index=data.index,\n    dtype=float,\n)"

    def outcome(self) -> str:
        problem, recipe = self.problem, self.problem.recipe
        (factor,) = design.formula_of(recipe).outcome.factors
        name, codes = factor.uses[0][0], problem.observed.astype(int)
        if levels := recipe.get("outcome_levels") or (
            "event" in recipe and [f"not {recipe['event']}", recipe["event"]]
        ):
            self.rows[name] = pd.Categorical.from_codes(codes, levels)
            coded = f"data[{name!r}].map({dict(zip(levels, range(len(levels)), strict=True))!r})"
            coded = coded if "outcome_levels" in recipe else f"(data[{name!r}] == {levels[1]!r})"
            return f"outcome = {coded}.to_numpy(int)"
        try:
            code = _expression(factor.tree, recipe) if self.translates else self.stored(factor.label, problem.observed)
        except LookupError:
            code = self.stored(factor.label, problem.observed)
        return f"outcome = {code}.to_numpy({'float' if problem.family.outcome == 'number' else 'int'})"

    def lines(self) -> Iterator[str]:
        problem, recipe, formula = self.problem, self.problem.recipe, design.formula_of(self.problem.recipe)
        yield self.outcome()
        columns = self.columns(formula.predictors, recipe)
        yield self.table("terms", {label: columns[label] for label in problem.coords.get("term", [])})
        sizes = {"exposure": np.exp(problem.offset), "trials": problem.trials, "weights": problem.frequency}
        for option, values in sizes.items():
            if recipe.get(option) and values is not None:
                self.expected[option] = values
                yield f"{option} = data[{recipe.get(option)!r}].to_numpy({'int' if option == 'trials' else 'float'})"
        terms = {
            label: (term, coding_of(recipe, learnt))
            for term, learnt in zip(formula.groups, recipe.get("groups", []), strict=True)
            for label in (f"{name}|{term.label}" for name in learnt["terms"])
        }
        for n, grouping in enumerate(problem.groupings):
            term, coding = terms[grouping.labels[0]]
            columns = self.columns(term.side, coding)
            yield self.table(f"varying_{n}", {label: columns[label] for label in grouping.terms})
            self.expected[f"group_{n}"] = pd.factorize(grouping.group)[0]
            key = (
                f"data[{term.columns[0]!r}]"
                if len(term.columns) == 1
                else f"pd.MultiIndex.from_frame(data[{term.columns!r}])"
            )
            yield f"group_{n}, levels_{n} = pd.factorize({key})"

    def is_right(self, code: str, **names: Any) -> bool:
        """Whether the code, when it is run, gives the numbers that were fitted."""
        names |= {"np": np, "pd": pd, "json": json}
        try:
            with np.errstate(all="ignore"):
                exec(code, names)
            found = {name: np.asarray(names[name], float) for name in self.expected}
        except Exception:  # whatever pandas makes of a file that needed our reader
            return False
        return all(
            found[name].shape == values.shape
            and np.allclose(found[name], values, 1e-9, 1e-9 * np.abs(values).max(initial=0))
            for name, values in self.expected.items()
        )


def prepare(problem: Regression, source: Any, script: Path) -> Preparation:
    """It reads the user's own file if plain pandas gets the same numbers from that, or else the rows as read."""
    writer = _Writer(problem, translates=True)
    body = "\n".join(writer.lines())
    if isinstance(source, Path) and source.is_file() and list(writer.rows) == list(problem.rows):
        place, names = (
            source.resolve().relative_to(script.resolve().parent, walk_up=True).as_posix(),
            list(problem.rows),
        )
        text = [name for name in names if is_categorical(writer.rows[name])]
        for options in ("", ", sep='\\t'", ", sep=';'", ", sep=';', decimal=','"):
            typed = f", dtype=dict.fromkeys({text!r}, str)" * bool(text)
            code = f"data = pd.read_csv(FILE{options}{typed})\ndata = data.dropna(subset={names!r})\n{body}"
            if writer.is_right(code, FILE=source):
                return Preparation(f"FILE = HERE / {place!r}\n{code}", None)
    if not writer.is_right(body, data=pd.DataFrame(writer.rows.to_dict("list"))):
        writer = _Writer(problem, translates=False)
        body = "\n".join(writer.lines())
    reading = (
        "# The rows as bayes-gallery read them, with dates in days, and any columns that pandas cannot simply make.\n"
    )
    reading += f"data = pd.DataFrame(json.loads((HERE / {rows_file(script).name!r}).read_bytes()))\n"
    return Preparation(reading + body, json.dumps(writer.rows.to_dict("list")).encode())


def rows_file(script: Path) -> Path:
    return script.with_name(f"{script.stem}-data.json")
