"""Reduces EADL's transitions to the ways in which a K or L vacancy can give off photons."""

from collections import defaultdict
from dataclasses import dataclass

from datagen.endl import Key, Library

INNER_SHELLS = (1, 3, 5, 6)  # EADL's labels of K, L1, L2 and L3.
K_SHELL = INNER_SHELLS[0]
NO_SHELL = 0
LOWEST_PHOTON_MEV = 0.001

ATOM, TRANSITIONS = 91, 92
BINDING, RADIATIVE, NON_RADIATIVE = 913, 931, 932


@dataclass(frozen=True)
class Outcome:
    """The energy of the emitted photon, or 0 for none, and the L vacancies that are left to decay."""

    photon_mev: float = 0.0
    vacancies: tuple[int, int] = (NO_SHELL, NO_SHELL)


Decay = dict[Outcome, float]


def binding_energies_mev(eadl: Library, z: int) -> dict[int, float]:
    return {round(shell): energy for shell, energy in eadl.rows(Key(z, ATOM, BINDING))}


def transitions(eadl: Library, z: int, shell: int) -> list[tuple[float, float, list[int]]]:
    """The probability, photon energy and new vacancies of each transition."""
    found = [
        (probability, energy if energy > LOWEST_PHOTON_MEV else 0.0, [round(source)])
        for source, probability, energy in eadl.rows(Key(z, TRANSITIONS, RADIATIVE, shell))
    ]
    found += [
        (probability, 0.0, [round(source), round(ejected)])
        for source, ejected, probability, _ in eadl.rows(Key(z, TRANSITIONS, NON_RADIATIVE, shell))
    ]
    return found


def decays(eadl: Library, z: int) -> dict[int, Decay]:
    """The outcomes of each inner shell whose vacancy can end in a photon above 1 keV."""
    result: dict[int, Decay] = {}
    for shell in reversed(INNER_SHELLS):
        decay: Decay = defaultdict(float)
        for probability, photon_mev, holes in transitions(eadl, z, shell):
            radiant = sorted(hole for hole in holes if hole in result)
            if shell == K_SHELL:
                first, second = [*radiant, NO_SHELL, NO_SHELL][:2]
                decay[Outcome(photon_mev, (first, second))] += probability
            elif radiant:
                # The vacancy only moved within the L shell. Following it here leaves one photon for each
                # L vacancy; the rare soft photon of the move itself is dropped.
                for outcome, share in result[radiant[0]].items():
                    decay[outcome] += probability * share
            else:
                decay[Outcome(photon_mev)] += probability
        if decay.keys() - {Outcome()}:
            total = sum(decay.values())
            result[shell] = {outcome: probability / total for outcome, probability in decay.items()}
    return dict(sorted(result.items()))
