"""From the factors of a formula to the columns of its design matrix."""

import ast
import math
from typing import Any

import formulaic
import numpy as np
from formulaic.parser import types

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.evaluator import Evaluator
from bayes_gallery.data.formulas.expressions import is_categorical
from bayes_gallery.data.formulas.formula import Factor, Side


@np.errstate(all="ignore")
def factor_values(side: Side, evaluator: Evaluator) -> dict[Factor, Any]:
    values = {}
    for factor in side.factors:
        try:
            values[factor] = evaluator.factor(factor)
        except InputError:
            raise
        except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError) as error:
            raise InputError(f"cannot evaluate {factor.label}: {(str(error).splitlines() or [''])[0]}") from None
    return values


def width(values: Any) -> int:
    if is_categorical(values):
        return len(values.cat.categories)
    return sum(map(width, values.values())) if isinstance(values, dict) else math.prod(np.shape(values)[1:])


def most_columns(side: Side, values: dict[Factor, Any]) -> int:
    return sum(math.prod(width(values[factor]) for factor in term) for term in side.terms)


@np.errstate(all="ignore")
def design_matrix(side: Side, values: dict[Factor, Any], evaluator: Evaluator) -> tuple[np.ndarray, list[str]]:
    """Formulaic is given values and no text to evaluate. It chooses each factor's contrasts, and names the columns."""
    if all(getattr(each, "dtype", None) == np.float64 and each.ndim == 1 for each in values.values()):
        matrix = np.ones((len(evaluator.frame), len(side.terms)), order="F")  # there is nothing to choose
        for column, term in zip(matrix.T, side.terms, strict=True):
            for factor in term:
                column *= np.asarray(values[factor])
        return matrix, [":".join(factor.label for factor in term) or "Intercept" for term in side.terms]
    context = {
        f.label: evaluator.with_contrasts(f, each) if isinstance(f.tree, ast.Call) and is_categorical(each) else each
        for f, each in values.items()
    }
    constant = [types.Factor("1", eval_method="literal")]
    terms = [types.Term([types.Factor(f.label, eval_method="lookup") for f in term] or constant) for term in side.terms]
    made = formulaic.SimpleFormula(terms, _ordering="none").get_model_matrix(
        evaluator.frame[[]], context=context, output="numpy", na_action="ignore"
    )
    return np.asarray(made, dtype=float), list(made.model_spec.column_names)
