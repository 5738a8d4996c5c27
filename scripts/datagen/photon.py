"""Writes photons.txt: cross sections, scattering functions, relaxation and Compton profiles."""

import math
from collections.abc import Iterable
from pathlib import Path

import h5py

from datagen.endl import Key, Library, Rows
from datagen.relaxation import INNER_SHELLS, Decay, binding_energies_mev, decays

ENERGY_SPAN_MEV = (2.0**-10, 2.0**6)
MOMENTUM_SPAN_PER_ANGSTROM = (2.0**-12, 2.0**13)
CM_PER_ANGSTROM = 1e-8
THINNING_TOLERANCE = 1e-4

COHERENT, INCOHERENT, PHOTOELECTRIC, PAIR, TRIPLET, FACTORS = 71, 72, 73, 74, 75, 93
FORM_FACTOR, SCATTERING_FUNCTION = 941, 942


def trimmed(rows: Rows, span: tuple[float, float]) -> Rows:
    """The rows that interpolation anywhere in the span needs."""
    first = max((i for i, row in enumerate(rows) if row[0] < span[0]), default=0)
    last = min((i for i, row in enumerate(rows) if row[0] > span[1]), default=len(rows) - 1)
    return rows[first : last + 1]


def can_skip(rows: Rows) -> bool:
    """Whether log-log interpolation between the ends gives back every row between them."""
    if any(min(row) <= 0 for row in rows) or len({row[0] for row in rows}) < len(rows):
        return False
    (x0, y0), (x1, y1) = rows[0], rows[-1]
    power = math.log(y1 / y0) / math.log(x1 / x0)
    return all(abs(y0 * (x / x0) ** power / y - 1) < THINNING_TOLERANCE for x, y in rows[1:-1])


def thinned(rows: Rows) -> Rows:
    kept = [0]
    for i in range(1, len(rows) - 1):
        if not can_skip(rows[kept[-1] : i + 2]):
            kept.append(i)
    return [rows[i] for i in [*kept, len(rows) - 1]]


def numbers(values: Iterable[float], digits: int = 5) -> str:
    return " ".join(f"{value:.{digits}g}" for value in values)


def curve(label: str, rows: Rows, span: tuple[float, float] = ENERGY_SPAN_MEV) -> list[str]:
    x, y = zip(*thinned(trimmed(rows, span)), strict=True)
    return [f"{len(x)} # {label}", numbers(x, digits=7), numbers(y)]


def momentum_curve(label: str, rows: Rows) -> list[str]:
    return curve(label, [[x * CM_PER_ANGSTROM, y] for x, y in rows], MOMENTUM_SPAN_PER_ANGSTROM)


def cross_section_lines(epdl: Library, z: int) -> list[str]:
    return [
        *curve("coherent", epdl.rows(Key(z, COHERENT, 0))),
        *curve("incoherent", epdl.rows(Key(z, INCOHERENT, 0))),
        *curve("photoelectric", epdl.rows(Key(z, PHOTOELECTRIC, 0))),
        *curve("pair", epdl.rows(Key(z, PAIR, 0))),
        *curve("triplet", epdl.rows(Key(z, TRIPLET, 0))),
        *momentum_curve("form factor", epdl.rows(Key(z, FACTORS, FORM_FACTOR))),
        *momentum_curve("scattering function", epdl.rows(Key(z, FACTORS, SCATTERING_FUNCTION))),
    ]


def radiant_shell_lines(epdl: Library, z: int, radiant: dict[int, Decay]) -> list[str]:
    number = {shell: i for i, shell in enumerate(radiant, start=1)}
    lines = [f"{len(radiant)} # radiant shells"]
    for shell, decay in radiant.items():
        lines += curve("photoelectric, one shell", epdl.rows(Key(z, PHOTOELECTRIC, 0, shell)))
        lines.append(f"{len(decay)} # outcomes")
        for outcome, probability in sorted(decay.items(), key=lambda item: -item[1]):
            left = [number.get(vacancy, 0) for vacancy in outcome.vacancies]
            lines.append(f"{probability:.5g} {outcome.photon_mev:.7g} {numbers(left)}")
    return lines


def compton_lines(group: h5py.Group, radiant_binding_mev: dict[int, float]) -> list[str]:
    """A row for each shell. The radiant shells come first and take their binding energies from EADL."""
    shells = list(zip(group["num_electrons"][:], group["binding_energy"][:], group["J"][:], strict=True))
    l2_index = 2
    if len(radiant_binding_mev) > l2_index and shells[l2_index][0] == 6:
        # Up to krypton one profile serves the whole 2p shell, but L2 and L3 relax differently.
        _, binding_mev, profile = shells[l2_index]
        shells[l2_index : l2_index + 1] = [(2, binding_mev, profile), (4, binding_mev, profile)]
    if tuple(radiant_binding_mev) != INNER_SHELLS[: len(radiant_binding_mev)]:
        raise ValueError(f"the radiant shells of {group.name} are not its innermost")

    bindings = [*radiant_binding_mev.values(), *(shell[1] for shell in shells[len(radiant_binding_mev) :])]
    lines = [f"{len(shells)} # Compton shells"]
    for (electrons, _, profile), binding_mev in zip(shells, bindings, strict=True):
        lines.append(f"{electrons:g} {binding_mev:.7g} {numbers(profile)}")
    return lines


def generate(epdl: Library, eadl: Library, openmc_data: Path, output: Path) -> None:
    lines = ["# Made by scripts/generate_data. README.md gives the layout, the sources and their terms."]
    with h5py.File(openmc_data / "compton_profiles.h5") as profiles:
        lines += [f"{len(profiles['pz'])} # momenta of the Compton profiles", numbers(profiles["pz"][:])]
        for z in sorted(epdl.atomic_weights):
            radiant = decays(eadl, z)
            binding_mev = binding_energies_mev(eadl, z)
            lines += [f"@{z}", *cross_section_lines(epdl, z), *radiant_shell_lines(epdl, z, radiant)]
            lines += compton_lines(profiles[f"{z:03}"], {shell: binding_mev[shell] for shell in radiant})
    (output / "photons.txt").write_text("\n".join([*lines, ""]), encoding="ascii")
