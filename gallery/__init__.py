"""PyMC models beside hand-written inference, with a calibrated verdict on whether their posteriors agree.

Names are imported when first used, so that `import bayes_gallery.inference...` loads neither PyMC nor ArviZ.
"""

import importlib
from typing import TYPE_CHECKING, Any

from bayes_gallery.version import __version__ as __version__

if TYPE_CHECKING:
    from bayes_gallery.agreement.verdict import Verdict as Verdict
    from bayes_gallery.catalogue import list_topics as list_topics
    from bayes_gallery.commands.calibrate import calibrate as calibrate
    from bayes_gallery.commands.check import check_sampler as check_sampler
    from bayes_gallery.commands.check import check_step as check_step
    from bayes_gallery.commands.compare import assert_agree as assert_agree
    from bayes_gallery.commands.compare import compare as compare
    from bayes_gallery.commands.effects import effects as effects
    from bayes_gallery.commands.export import export as export
    from bayes_gallery.commands.export import model as model
    from bayes_gallery.commands.fit import ConvergenceWarning as ConvergenceWarning
    from bayes_gallery.commands.fit import fit as fit
    from bayes_gallery.commands.loo import loo as loo
    from bayes_gallery.commands.predict import predict as predict
    from bayes_gallery.commands.report import write_report as write_report
    from bayes_gallery.commands.run import run as run
    from bayes_gallery.commands.sample import sample as sample
    from bayes_gallery.commands.to_arviz import to_arviz as to_arviz
    from bayes_gallery.data.errors import InputError as InputError
    from bayes_gallery.engine.saved_fits import save as save
    from bayes_gallery.inference.targets.exact import ExactTarget as ExactTarget
    from bayes_gallery.inference.targets.suite import list_targets as list_targets
    from bayes_gallery.report.estimates import summary as summary
    from bayes_gallery.result import Result as Result
    from bayes_gallery.sampler_checks.watching import TargetView as TargetView

_HOMES = {
    "ConvergenceWarning": "commands.fit",
    "ExactTarget": "inference.targets.exact",
    "InputError": "data.errors",
    "Result": "result",
    "TargetView": "sampler_checks.watching",
    "Verdict": "agreement.verdict",
    "assert_agree": "commands.compare",
    "calibrate": "commands.calibrate",
    "check_sampler": "commands.check",
    "check_step": "commands.check",
    "compare": "commands.compare",
    "effects": "commands.effects",
    "export": "commands.export",
    "fit": "commands.fit",
    "list_targets": "inference.targets.suite",
    "list_topics": "catalogue",
    "loo": "commands.loo",
    "model": "commands.export",
    "predict": "commands.predict",
    "run": "commands.run",
    "sample": "commands.sample",
    "save": "engine.saved_fits",
    "summary": "report.estimates",
    "to_arviz": "commands.to_arviz",
    "write_report": "commands.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bayes_gallery.engine.calls import public

    found = getattr(public(importlib.import_module)(f"{__name__}.{_HOMES[name]}"), name)
    if not isinstance(found, type):
        found = public(found)
        found.__module__ = __name__  # where pickle will find it
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
