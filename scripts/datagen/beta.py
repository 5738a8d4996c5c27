"""Beta spectra: Fermi's theory for a point charge, with the shape factors of unique forbidden decays."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import loggamma

Array = NDArray[np.float64]

ELECTRON_KEV = 510.99895
ALPHA = 7.2973525693e-3
COMPTON_WAVELENGTH_FM = 386.159
POINTS_PER_BIN = 50


def fermi_function(k: int, charge: int, mass_number: int, total: Array) -> Array:
    """Behrens and Buehring's F_(k-1) at total energies in electron masses; F_0 is Fermi's own."""
    momentum = np.sqrt(total**2 - 1)
    radius = 1.2 * mass_number ** (1 / 3) / COMPTON_WAVELENGTH_FM
    gamma = math.sqrt(k**2 - (ALPHA * charge) ** 2)
    y = ALPHA * charge * total / momentum
    constant = (k * math.prod(range(1, 2 * k, 2))) ** 2 * 4**k / math.gamma(2 * gamma + 1) ** 2
    coulomb = np.exp(math.pi * y + 2 * loggamma(gamma + 1j * y).real)
    return np.asarray(constant * (2 * momentum * radius) ** (2 * (gamma - k)) * coulomb)


def density(charge: int, mass_number: int, endpoint_kev: float, order: int, kinetic_kev: Array) -> Array:
    """The spectrum per keV, not normalised. `charge` is the daughter's Z, negated for positrons."""
    total = 1 + kinetic_kev / ELECTRON_KEV
    momentum = np.sqrt(total**2 - 1)
    neutrino = np.maximum(endpoint_kev - kinetic_kev, 0) / ELECTRON_KEV
    shape = np.zeros_like(total)
    for k in range(1, order + 2):
        rest = order + 1 - k
        factor = (
            fermi_function(k, charge, mass_number, total) * momentum ** (2 * k - 2) * neutrino ** (2 * rest)
        )
        shape += factor / (math.factorial(2 * k - 1) * math.factorial(2 * rest + 1))
    return np.asarray(momentum * total * neutrino**2 * shape)


def shares(charge: int, mass_number: int, endpoint_kev: float, order: int, edges_kev: Array) -> Array:
    """The share of a branch's particles in each bin."""
    widths = np.diff(edges_kev)
    points = edges_kev[:-1, None] + widths[:, None] * (np.arange(POINTS_PER_BIN) + 0.5) / POINTS_PER_BIN
    contents = density(charge, mass_number, endpoint_kev, order, points).sum(axis=1) * widths
    return np.asarray(contents / contents.sum())
