"""What the pages about samplers share."""

from typing import Any

from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.study import Fit, Study

CREDIT = "The example is from MacKay's Information Theory, Inference, and Learning Algorithms."


def fresh(study: Study, use: str, chains: int = 4, **settings: Any) -> Sampling:
    """Random numbers for one figure, keyed by the run's seed and the use."""
    return Sampling.seeded(Settings(study.default.seed).entropy("figure", use), chains, **settings)


def estimated(fit: Fit) -> dict[str, float]:
    """The values of a method that gives one number for each."""
    return {name: array.item() for name, array in fit.values.items()}
