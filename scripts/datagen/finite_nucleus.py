"""How the size of a nucleus shifts the phases of an electron's first partial waves, from the Dirac equation.

The nucleus is a uniformly charged ball. Lengths are in units of the reduced Compton wavelength, energies in
mc^2 and momenta in mc. `charge` is +Z for an electron and -Z for a positron.
"""

import numpy as np
from scipy.special import expit

from datagen.mott import LIGHT_SPEED, Floats

COMPTON_WAVELENGTH_FM = 386.15926796
WAVES = 6  # Partial waves. Even at 64 MeV in fermium, the sixth shifts by only two microradians.
STEP = 0.08
FAR_PHASE = 50  # Integration ends at this momentum times radius, where the shifts have settled.


def ball_radius(atomic_weight: float) -> float:
    """The radius of a uniform ball with the nucleus's rms charge radius, about 0.82 A^(1/3) + 0.58 fm."""
    return float(np.sqrt(5 / 3) * (0.82 * np.cbrt(atomic_weight) + 0.58) / COMPTON_WAVELENGTH_FM)


def phase_shifts(charge: int, atomic_weight: float, momenta: Floats) -> Floats:
    """The phase shifts of the ball minus those of a point charge.

    The result is indexed by [momentum, sign of kappa, n - 1], with kappa = -n first and then +n.
    The large and small radial functions go as sin(theta) and cos(theta), so one equation gives theta.
    It is integrated outwards for both nuclei, by the Runge-Kutta method, in t = ln(exp(p r) - 1).
    """
    p = momenta[:, None, None]
    kappa = np.outer([-1, 1], np.arange(1, WAVES + 1))
    ratio = p / (np.hypot(p, 1) + 1)
    radius = ball_radius(atomic_weight)

    def slope(t: float, theta: Floats) -> Floats:
        r = np.logaddexp(0, t) / p
        ball = np.where(r < radius, (3 - (r / radius) ** 2) / (2 * radius), 1 / r)
        attraction = charge / LIGHT_SPEED * np.stack((ball, 1 / r))
        mixed = ratio + (1 / ratio - ratio) * np.sin(theta) ** 2
        result: Floats = (p - kappa / r * np.sin(2 * theta) + attraction * mixed) * expit(t) / p
        return result

    # Start from the phases of free waves. Their error dies away long before the edge of the nucleus.
    theta = np.broadcast_to(np.where(kappa < 0, np.pi / 2, 0), (2, momenta.size, *kappa.shape)).copy()
    differences = []
    for t in np.arange(np.log(1e-4 * radius * momenta.min()), FAR_PHASE, STEP):
        first = slope(t, theta)
        second = slope(t + STEP / 2, theta + STEP / 2 * first)
        third = slope(t + STEP / 2, theta + STEP / 2 * second)
        theta += STEP / 6 * (first + 2 * (second + third) + slope(t + STEP, theta + STEP * third))
        differences.append(theta[0] - theta[1])
    # The difference still oscillates with the radius, so it is averaged over whole periods.
    shifts: Floats = np.mean(differences[-round(3 * np.pi / STEP) :], axis=0)
    return shifts
