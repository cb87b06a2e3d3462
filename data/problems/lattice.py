"""The problem record of the Ising model."""

import math
from dataclasses import dataclass
from typing import Any

from bayes_gallery.data.errors import InputError, finite_number, positive_number, whole_number
from bayes_gallery.data.problem import Problem

CRITICAL_TEMPERATURE = 2 / math.log(1 + math.sqrt(2))  # of the infinite lattice in no field, over |coupling|
MOST_SIZE = 1_024
MOST_ENERGY = 1e6  # and the least is its reciprocal, for the temperature


@dataclass(frozen=True, kw_only=True)
class Lattice(Problem):
    """Spins of ±1 on a periodic square, with p(spins) ∝ exp(−E / temperature).

    E = −coupling · bonds − field · total. `bonds` sums each spin's product with the next in its row and the next in
    its column, and `total` sums the spins.
    """

    size: int
    temperature: float
    coupling: float = 1.0
    field: float = 0.0

    @property
    def sites(self) -> int:
        return self.size**2

    @property
    def solved(self) -> bool:
        """Whether Kaufman's exact solution applies. It loses its precision as the coupling vanishes."""
        return not self.field and not self.frustrated and abs(self.coupling) > 1e-3 * self.temperature

    @property
    def frustrated(self) -> bool:
        """Neighbours would rather differ, but round a row of odd length they cannot all do so."""
        return self.coupling < 0 and self.size % 2 == 1

    def per_spin(self, bonds: Any, total: Any) -> dict[str, Any]:
        energy = -self.coupling * bonds - self.field * total
        return {"energy": energy / self.sites, "magnetisation": total / self.sites}


def make_lattice(size: Any, temperature: Any, coupling: Any = 1.0, field: Any = 0.0) -> Lattice:
    size, temperature = whole_number("size", size, 2, MOST_SIZE), positive_number("temperature", temperature)
    coupling, field = finite_number("coupling", coupling), finite_number("field", field)
    if max(temperature, 1 / temperature, abs(coupling), abs(field)) > MOST_ENERGY:
        raise InputError(
            f"temperature must be at least {1 / MOST_ENERGY:g}, and it, coupling and field at most {MOST_ENERGY:g} in"
            " size; only their ratios matter, so rescale them"
        )
    about = f"{size} × {size} lattice at temperature {temperature:.4g}, with coupling {coupling:g} and field {field:g}"
    return Lattice(
        size=size,
        temperature=temperature,
        coupling=coupling,
        field=field,
        source=f"a {about}",
        notes=(f"A periodic {about}.",),
    )
