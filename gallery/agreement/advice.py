"""What to try, put so that whoever reads it can do it.

Someone who compares their own draws can change anything, and gets the advice as the gates and judges word it. The
author of a script can change its model, but not our samplers. The user of one of our topics has only its options.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bayes_gallery.agreement.verdict import Verdict

DEFINE_REFERENCE = "Define reference(data, rng, draws) in the script, to stand in for PyMC's draws."
OUR_SAMPLERS = (
    "pymc",
    "exact",
    "nuts",
    "metropolis",
    "hmc",
    "langevin",
    "slice",
)  # which a script is given, and does not write
REMEDIES = {
    "prior": "another prior",
    "prior_sd": "a smaller prior_sd",
    "formula": "a simpler formula",
    "components": "fewer components",
    "topics": "fewer topics",
    "hidden": "fewer hidden units",
}


class Audience(NamedTuple):
    """What the user of a topic can change."""

    is_bundled: bool
    """False for a user's script, and for a record that they built themselves."""
    options: Sequence[str]
    samplers: Sequence[str]


def _remedies(audience: Audience, side: str) -> str:
    if not audience.is_bundled:
        return "Reparameterise the model (for a hierarchy, non-centre it), or narrow its priors."
    found = (
        ["a lower degree"] if "degree" in audience.options else [REMEDIES[o] for o in audience.options if o in REMEDIES]
    )
    samplers = audience.samplers
    if side in samplers and len(samplers) > 1:  # `run` cannot do without its reference
        found.append(f"another method ({', '.join(name for name in samplers if name != side)})")
    return f"Try {', or '.join(found) or 'another seed'}."


def on_fault(kind: str, worded: str, audience: Audience | None, side: str) -> str:
    """For a failed gate of the draws named `side`. Without an audience, they are the user's own."""
    if audience is None:
        return worded
    if kind == "short":
        return ""  # the caller says how many draws to ask for
    if kind == "one chain":
        return "Set chains to 2 or more."
    if not audience.is_bundled and side not in OUR_SAMPLERS:
        return worded
    first = {
        "unmixed": "If longer runs do not help, the chains may have found different modes. ",
        "broken": "Raising tune, for a longer warm-up, may help. ",
    }
    return first.get(kind, "") + _remedies(audience, side)


def to_report(hint: str) -> str:
    """A disagreement points into the code. If that is ours, the reader can only pass the hint on."""
    report = "If another seed gives the same, this may be a fault in bayes-gallery: please report it, with the command."
    return f"{report} For whoever mends the code: {hint}" if hint else report


def on_verdict(verdict: Verdict, audience: Audience) -> Verdict:
    if verdict.status == "disagree" and audience.is_bundled:
        return replace(verdict, advice=to_report(verdict.advice))
    return verdict
