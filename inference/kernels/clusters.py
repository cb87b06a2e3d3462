"""A growing cluster of spins, held as a queue of sites. A member is marked by doubling its spin."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel


@in_place_kernel
def add_if(joins: bool, site: int, spins: np.ndarray, members: np.ndarray, size: int) -> int:
    """Mark and queue a site if it joins, and return the new size. A branch would be mispredicted."""
    spins[site] <<= joins
    members[np.uint64(size)] = site
    return size + joins


@in_place_kernel
def member(spins: np.ndarray, members: np.ndarray, number: int) -> tuple[int, int]:
    """A member's site, and its spin without the mark."""
    site = members[np.uint64(number)]
    return site, spins[site] >> 1


@in_place_kernel
def release(spins: np.ndarray, members: np.ndarray, size: int, flip: bool) -> None:
    """Remove every mark, and perhaps flip every member."""
    for site in members[:size]:
        spins[site] = (-1 if flip else 1) * (spins[site] >> 1)
