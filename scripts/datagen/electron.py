"""Writes bremsstrahlung.txt, elastic.txt and oscillators.txt."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from datagen.electron_elastic import MOMENTA, elastic_lines
from datagen.endl import Library
from datagen.mott import Floats

ELEMENTS = range(1, 101)
# These grids must match ElectronShapeGrid and the spectrum nodes of sim/physics/electron/tables_view.h.
ENERGIES_MEV = np.array([step * 2.0**octave for octave in range(-10, 7) for step in (1, 1.5)][:-1])
PHOTON_SHARES = 1 - np.linspace(1, 0, 33) ** 2


def seltzer_berger(path: Path) -> Floats:
    """The scaled cross sections in mb on our grids, as [Z - 1, energy, k/T]."""
    words = path.read_text(encoding="ascii").rstrip("\x1a").split()[37:]
    energy_count, share_count = int(words[0]), int(words[1])
    energies, shares, values = np.split(
        np.array(words[2:], dtype=np.float64), [energy_count, energy_count + share_count]
    )
    table = values.reshape(len(ELEMENTS), energy_count, share_count)
    at_energies = np.exp(CubicSpline(np.log(energies), np.log(table), axis=1)(np.log(ENERGIES_MEV)))
    result: Floats = PchipInterpolator(shares, at_energies, axis=2)(PHOTON_SHARES)
    return result


def oscillator_lines(file: h5py.File, z: int) -> list[str]:
    shells = list(zip(file[f"{z:03}/num_electrons"], file[f"{z:03}/ionization_energy"], strict=True))
    return [" ".join([str(len(shells)), *(f"{count:g} {energy:.6g}" for count, energy in shells)])]


def write(path: Path, preamble: list[str], block: Callable[[int], list[str]]) -> None:
    lines = ["# Made by scripts/generate_data. README.md gives the sources and their terms.", *preamble]
    for z in ELEMENTS:
        lines += [f"@{z}", *block(z)]
    path.write_text("\n".join([*lines, ""]), encoding="ascii")


def generate(epdl: Library, openmc_data: Path, output: Path) -> None:
    spectra = seltzer_berger(openmc_data / "BREMX.DAT")
    write(
        output / "bremsstrahlung.txt",
        [
            "# (beta/Z)^2 k dsigma/dk in microbarn. Rows: T = 1 and 1.5 times 2^n MeV, from 2^-10 to 64.",
            "# Columns: k/T = 1 - (1 - j/32)^2, j = 0 to 32.",
        ],
        lambda z: [" ".join(str(round(1000 * value)) for value in row) for row in spectra[z - 1]],
    )
    write(
        output / "elastic.txt",
        [
            "# The number of momenta, and each over mc. A block has a row for each for electrons, then for",
            "# positrons. A row holds, in thousandths, the screening parameter over Moliere's, then the",
            "# coefficients of sin(theta/2) to the powers 1 to 5 in the Mott factor.",
            " ".join(f"{value:g}" for value in [MOMENTA.size, *MOMENTA]),
        ],
        lambda z: elastic_lines(epdl, z),
    )
    with h5py.File(openmc_data / "density_effect.h5") as file:
        write(
            output / "oscillators.txt",
            ["# The number of shells, then each one's electrons (negative if free) and binding (eV)."],
            lambda z: oscillator_lines(file, z),
        )
