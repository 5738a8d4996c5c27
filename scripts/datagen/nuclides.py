"""Turns decay schemes into what each nuclide emits: betas, conversion and Auger electrons, and photons."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xraylib

from datagen import beta
from datagen.endl import Key, Library
from datagen.relaxation import NON_RADIATIVE, RADIATIVE, TRANSITIONS, binding_energies_mev

HOURS = {"min": 1 / 60, "h": 1.0, "d": 24.0, "a": 24 * 365.2422}
SHELLS = {
    1: "K",
    3: "L1",
    5: "L2",
    6: "L3",
    8: "M1",
    10: "M2",
    11: "M3",
    13: "M4",
    14: "M5",
    16: "N1",
    18: "N2",
    19: "N3",
}
K, L1, L2, L3, M1, M2, M3, N1 = 1, 3, 5, 6, 8, 10, 11, 16  # EADL's labels.
LOWEST_KEV = 1.0  # The lowest energy that the program transports.
BETA_BINS = 80
ELECTRON_LINE_WIDTH = 0.03  # Lines this close, relative to their energy, become one.
PHOTON_LINE_WIDTH = 0.002
RAREST_XRAY = 1e-5

Lines = list[tuple[float, float]]  # Energy in keV, and number per decay.


@dataclass
class Branch:
    charge: int
    endpoint_kev: float
    chance: float
    order: int


@dataclass
class Nuclide:
    name: str
    half_life_hours: float
    branches: list[Branch] = field(default_factory=list)
    photons: Lines = field(default_factory=list)
    electrons: Lines = field(default_factory=list)
    vacancies: dict[int, dict[int, float]] = field(default_factory=dict)  # By element and shell.


def binding_kev(eadl: Library, z: int) -> dict[int, float]:
    """Measured edges where xraylib has them: EADL's are calculated, and up to 0.5% off."""
    binding = {shell: 1000 * mev for shell, mev in binding_energies_mev(eadl, z).items()}
    for shell, name in SHELLS.items():
        if binding.get(shell, 0) > 0.1:
            binding[shell] = xraylib.EdgeEnergy(z, getattr(xraylib, f"{name}_SHELL"))
    return binding


def add_transition(nuclide: Nuclide, z: int, binding: dict[int, float], words: list[str]) -> None:
    """Adds a gamma ray, its conversion electrons and the vacancies that they leave."""
    energy, percent, total, in_k, in_l, in_m = map(float, words[:2] + words[3:])
    nuclide.photons.append((energy, percent / 100))
    # The schemes give one coefficient for all of L, and one for all of M. A dipole transition converts mostly
    # in the s subshell, so L1 and M1 get it all. Other multipoles share it equally among three subshells.
    is_dipole = words[2].endswith("1")
    coefficients = {K: in_k, N1: max(0.0, total - in_k - in_l - in_m)}
    for coefficient, shells in ((in_l, [L1, L2, L3]), (in_m, [M1, M2, M3])):
        chosen = shells[:1] if is_dipole else shells
        coefficients |= dict.fromkeys(chosen, coefficient / len(chosen))
    for shell, coefficient in coefficients.items():
        if coefficient > 0:
            nuclide.electrons.append((energy - binding[shell], coefficient * percent / 100))
            nuclide.vacancies[z][shell] += coefficient * percent / 100


def read_schemes(eadl: Library) -> list[Nuclide]:
    nuclides: list[Nuclide] = []
    z = 0
    for line in Path(__file__).with_name("decay_schemes.txt").read_text(encoding="ascii").splitlines():
        kind, *words = line.split("#")[0].split() or [""]
        if kind == "nuclide":
            nuclides.append(Nuclide(words[0], float(words[1]) * HOURS[words[2]]))
        elif kind == "daughter":
            z = int(words[0])
            nuclides[-1].vacancies[z] = defaultdict(float)
        elif kind in ("beta", "positron"):
            charge = z if kind == "beta" else -z
            nuclides[-1].branches.append(
                Branch(charge, float(words[0]), float(words[1]) / 100, int(words[2]))
            )
        elif kind == "capture":
            for shell, percent in zip((K, L1, M1), words, strict=True):
                nuclides[-1].vacancies[z][shell] += float(percent) / 100
        elif kind == "gamma":
            add_transition(nuclides[-1], z, binding_kev(eadl, z), words)
        elif kind:
            raise ValueError(f"unknown row in the decay schemes: {line}")
    return nuclides


def relax(eadl: Library, z: int, vacancies: dict[int, float], nuclide: Nuclide) -> None:
    """Adds the x-rays and Auger electrons that fill the vacancies, from the innermost shell outwards.

    The binding energy that no listed line carries away is emitted as electrons of LOWEST_KEV.
    """
    binding = binding_kev(eadl, z)
    left_kev = sum(count * binding.get(shell, 0) for shell, count in vacancies.items())
    for shell in sorted(shell for shell, energy in binding.items() if energy > LOWEST_KEV):
        for lines, quantity in ((nuclide.photons, RADIATIVE), (nuclide.electrons, NON_RADIATIVE)):
            for *holes, probability, _ in eadl.rows(Key(z, TRANSITIONS, quantity, shell)):
                count = vacancies[shell] * probability
                energy = binding[shell] - sum(binding[round(hole)] for hole in holes)
                for hole in holes:
                    vacancies[round(hole)] += count
                if energy >= LOWEST_KEV and (quantity == NON_RADIATIVE or count > RAREST_XRAY):
                    lines.append((energy, count))
                    left_kev -= energy * count
    nuclide.electrons.append((LOWEST_KEV, left_kev / LOWEST_KEV))


def merged(lines: Lines, width: float) -> Lines:
    """Joins neighbouring lines, keeping their number and energy."""
    groups: list[Lines] = []
    for energy, count in sorted(line for line in lines if line[1] > 1e-9):
        if not groups or energy > groups[-1][0][0] * (1 + width):
            groups.append([])
        groups[-1].append((energy, count))
    totals = [
        (sum(energy * count for energy, count in group), sum(count for _, count in group)) for group in groups
    ]
    return [(energy / count, count) for energy, count in totals]


def beta_rows(nuclide: Nuclide) -> list[str]:
    if not nuclide.branches:
        return []
    mass_number = int(nuclide.name.split("-")[1].rstrip("m"))
    top_kev = max(branch.endpoint_kev for branch in nuclide.branches)
    # The bins are narrower at low energies, to resolve branches with a low endpoint.
    edges = np.append(0, LOWEST_KEV + (top_kev - LOWEST_KEV) * np.linspace(0, 1, BETA_BINS + 1) ** 1.5)
    counts = sum(
        (
            branch.chance * beta.shares(branch.charge, mass_number, branch.endpoint_kev, branch.order, edges)
            for branch in nuclide.branches
        ),
        np.zeros(BETA_BINS + 1),
    )
    lows = np.maximum(edges[:-1], LOWEST_KEV)
    particle = "electron" if nuclide.branches[0].charge > 0 else "positron"
    rows = [
        f"{low:.6g} {high:.6g} {count:.5g}" for low, high, count in zip(lows, edges[1:], counts, strict=True)
    ]
    return [f"{particle} bins {len(rows)}", *rows]


def line_rows(particle: str, lines: Lines) -> list[str]:
    if min(lines, default=(math.inf, 0))[0] < LOWEST_KEV:
        raise ValueError(f"a {particle} lies below {LOWEST_KEV} keV")
    return (
        [f"{particle} lines {len(lines)}", *(f"{kev:.6g} {count:.6g}" for kev, count in lines)]
        if lines
        else []
    )


def generate(eadl: Library, output: Path) -> None:
    text = [
        "# Generated by scripts/generate_data. Each nuclide: its name, its half-life in hours and a number",
        "# of radiations. Each radiation: a particle, 'bins' or 'lines', and a number of rows. Each row: a",
        "# bin's edges or a line's energy, in keV, and the particles per decay.",
    ]
    for nuclide in read_schemes(eadl):
        for z, vacancies in nuclide.vacancies.items():
            relax(eadl, z, vacancies, nuclide)
        radiations = [
            beta_rows(nuclide),
            line_rows("electron", merged(nuclide.electrons, ELECTRON_LINE_WIDTH)),
            line_rows("photon", merged(nuclide.photons, PHOTON_LINE_WIDTH)),
        ]
        text.append(f"{nuclide.name} {nuclide.half_life_hours:.7g} {sum(map(bool, radiations))}")
        text += [row for rows in radiations for row in rows]
    (output / "nuclides.txt").write_text("\n".join(text) + "\n", encoding="ascii")
