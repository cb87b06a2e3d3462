"""The problem record of the neural network, and its two invented data sets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.problems.regression import Regression

MOST_HIDDEN = 32
DECAYS = (0.01, 100.0)
PROBES = {"A": (-2.5, 2.0), "B": (2.5, 2.0), "C": (-0.65, 0.5), "D": (-2.5, -2.0), "E": (1.0, -2.5)}
"""Where predictions are reported and compared: one place among the data, and four beyond it."""
TEN_POINTS = (
    [(-1.6, -0.3), (-1.1, -1.2), (-0.9, 0.1), (-0.4, -0.7), (0.1, -0.4)],
    [(-0.2, 0.5), (0.5, 0.2), (0.7, 1.1), (1.2, 0.1), (1.5, 0.9)],
)


@dataclass(frozen=True, kw_only=True)
class Network(Problem):
    """Two classes in the plane, and weight ~ Normal(0, 1 / prior_precision).

    `weight` holds each hidden unit's bias and two input weights in turn, and then the output's bias and weights. With
    no hidden units the output neuron reads the inputs themselves.
    """

    design: np.ndarray
    """(row, 3): a one, for the bias, and the two inputs."""
    outcome: np.ndarray
    probes: np.ndarray
    """Like `design`."""
    hidden: int
    decay: float

    @property
    def prior_precision(self) -> np.ndarray:
        """The output's weights are freer than the hidden units', because they must turn values of ±1 into long odds."""
        return self.decay * np.repeat([1.0, 0.25], [3 * self.hidden, 1 + (self.hidden or 2)])

    @property
    def work(self) -> float:
        return float(self.outcome.size * self.prior_precision.size)

    @property
    def regression(self) -> Regression:
        """A single neuron, as the logistic regression that it is."""
        return Regression(
            family_name="logistic",
            design=self.design,
            outcome=self.outcome,
            offset=np.zeros(self.outcome.size),
            prior_mean=np.zeros(3),
            prior_precision=self.prior_precision,
            to_coef=np.eye(3),
            coef_shift=np.zeros(3),
            rows=pd.DataFrame(self.design[:, 1:]),
            observed=self.outcome,
            outcome_name="class",
        )

    def in_user_units(self, values: Values) -> Values:
        return {name: values[name] for name in ("probability", "weight")}


def with_bias(inputs: Any) -> np.ndarray:
    return np.column_stack([np.ones(len(inputs)), inputs])


def crescent_and_cloud(each: int = 12) -> tuple[np.ndarray, np.ndarray]:
    """One class curls round the other, so that no line separates them."""
    rng, angle = np.random.default_rng(0), np.linspace(0.1, np.pi - 0.1, each)
    crescent = np.column_stack([1.7 * np.cos(angle), 1.7 * np.sin(angle) - 0.6])
    return rng.normal((0.0, -0.5), 0.4, (each, 2)), rng.normal(crescent, 0.15)


def invent_network(hidden: Any, decay: Any) -> Network:
    hidden, decay = whole_number("hidden", hidden, 0, MOST_HIDDEN), positive_number("decay", decay)
    if not DECAYS[0] <= decay <= DECAYS[1]:
        raise InputError(f"decay must be from {DECAYS[0]:g} to {DECAYS[1]:g}, not {decay:g}")
    classes = crescent_and_cloud() if hidden else TEN_POINTS
    inputs = np.concatenate(classes)
    inner = f"Each weight of a hidden unit is Normal(0, sd {decay**-0.5:.3g}). " * bool(hidden)
    return Network(
        design=with_bias(inputs),
        outcome=np.repeat([0.0, 1.0], [len(each) for each in classes]),
        probes=with_bias(list(PROBES.values())),
        hidden=hidden,
        decay=decay,
        source="invented points",
        notes=(f"{len(inputs)} invented points of two classes.",),
        prior=f"{inner}Each weight of the output neuron is Normal(0, sd {2 * decay**-0.5:.3g}).",
        dims={"probability": ("probe",), "weight": ("connection",)},
        coords={"probe": list(PROBES), "connection": _connections(hidden)},
    )


def _connections(hidden: int) -> list[str]:
    inputs, units = ["x1", "x2"], [f"h{unit + 1}" for unit in range(hidden)]
    inner = [f"{source} to {unit}" for unit in units for source in ("bias", *inputs)]
    return inner + [f"{source} to output" for source in ("bias", *(units or inputs))]
