"""Writes and reads cascade_spectra.txt: what proton reactions emit in INCL++, binned in energy.

data/README.md says how the reactions were simulated.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datagen.icru63 import Array, lines_of

FILE_NAME = "cascade_spectra.txt"
# The bins are equal in the square root of the energy, so that they resolve the peak of evaporated protons.
BINS_PER_ROOT_MEV = 5

HEADER = f"""\
# Products of proton reactions in INCL++, binned by scripts/generate_data. README.md gives the method and the
# credit. Each block starts with "reactions", the target's Z, the proton's MeV and the number of reactions.
# Three rows follow: for protons, for deuterons and for all charged products. Each gives the kinetic energy
# that they carry in one reaction, in MeV: its mean, and the standard error of that mean. The first two rows
# go on with the number of particles in each bin, summed over the reactions. Bin j, counted from 0, starts
# at (j/{BINS_PER_ROOT_MEV})^2 MeV. Empty bins at the end are left out.
"""


@dataclass
class Emission:
    """The kinetic energy that one kind of product carries in a reaction, and its spectrum."""

    mean_mev: float
    error_mev: float
    energies_mev: Array  # The middle of each bin.
    counts: Array  # Particles per reaction in each bin.


@dataclass
class Cascade:
    """The reactions on one target at one proton energy."""

    protons: Emission
    deuterons: Emission
    charged: Emission  # Includes the protons and deuterons, and has no spectrum.


def block_lines(z: int, energy_mev: float, products: Array) -> list[str]:
    """A row of `products` holds the reaction's number, and one product's charge, nucleons and MeV."""
    numbers, charge, nucleons, mev = products.T
    distinct, reaction = np.unique(numbers, return_inverse=True)
    lines = [f"reactions {z} {energy_mev:g} {len(distinct)}"]
    for name, chosen in (
        ("protons", (charge == 1) & (nucleons == 1)),
        ("deuterons", (charge == 1) & (nucleons == 2)),
        ("charged", charge != 0),
    ):
        carried_mev = np.bincount(reaction, weights=mev * chosen)
        error_mev = carried_mev.std(ddof=1) / np.sqrt(len(distinct))
        words = [name, f"{carried_mev.mean():.5g}", f"{error_mev:.3g}"]
        if name != "charged":
            words += map(str, np.bincount((BINS_PER_ROOT_MEV * np.sqrt(mev[chosen])).astype(int)))
        lines.append(" ".join(words))
    return lines


def write(products: Path, targets: Iterable[int], path: Path) -> None:
    """Bins the list Z.txt of each target in the folder `products`. Its first column is the proton's MeV."""
    lines = []
    for z in targets:
        table = np.loadtxt(products / f"{z}.txt")
        for energy_mev in np.unique(table[:, 0]):
            lines += block_lines(z, energy_mev, table[table[:, 0] == energy_mev, 1:5])
    path.write_text(HEADER + "\n".join(lines) + "\n", encoding="ascii")


def read(path: Path) -> dict[tuple[int, float], Cascade]:
    """The blocks of the file, by the target's Z and the proton's MeV."""

    def emission(words: list[str], reactions: int) -> Emission:
        counts = np.array(words[3:], dtype=np.float64)
        edges_mev = (np.arange(len(counts) + 1) / BINS_PER_ROOT_MEV) ** 2
        middles_mev = (edges_mev[:-1] + edges_mev[1:]) / 2
        return Emission(float(words[1]), float(words[2]), middles_mev, counts / reactions)

    cascades = {}
    lines = lines_of(path)
    for start in range(0, len(lines), 4):
        (_, z, energy_mev, reactions), *rows = lines[start : start + 4]
        cascades[int(z), float(energy_mev)] = Cascade(
            **{row[0]: emission(row, int(reactions)) for row in rows}
        )
    return cascades
