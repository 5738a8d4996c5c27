#!/usr/bin/env python3
"""Builds a spread-out Bragg peak in water from an influence matrix.

It leaves the spots in sobp.csv and a fresh run of them in sobp.h5, and prints how flat the dose of that run
is. The exit status is 1 if that is not within 2%.
"""

import argparse
import sys

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

import voxdose

Floats = NDArray[np.float64]

DEPTHS_CM = (4.0, 7.0)
CENTRE_CM = 1.2  # Flatness is judged on the mean dose within this distance of the axis, along x and y.
DOSE_GY = 2.0
PLACES_CM = 0.8 * np.arange(-2, 3)
RANGES_CM = np.arange(DEPTHS_CM[0] - 0.25, DEPTHS_CM[1] + 0.55, 0.25)


def candidate_spots() -> dict[str, Floats]:
    """The same square of spots in each layer."""
    energies_mev = (RANGES_CM / 0.00222) ** (1 / 1.77)  # Bragg and Kleeman's rule is near enough for this.
    mev, y, x = np.meshgrid(energies_mev, PLACES_CM, PLACES_CM, indexing="ij")
    return {"energy_MeV": mev.ravel(), "x_cm": x.ravel(), "y_cm": y.ravel()}


def water_tank(spots: dict[str, Floats]) -> voxdose.Simulation:
    field = {
        "type": "spots",
        "spots": spots,
        "center_cm": [0, 0, 0],
        "direction": [0, 0, 1],
        "energy": {"sigma_MeV": 1.2},
        "sigma_cm": 0.5,
        "divergence_mrad": 3,
    }
    return voxdose.Simulation(
        {
            "description": "A spread-out Bragg peak",
            "grid": {"shape": [20, 20, 45], "voxel_cm": [0.4, 0.4, 0.2], "corner_cm": [-4, -4, 0]},
            "phantom": {"fill": "water"},
            "sources": [field],
            "score": {"influence": True, "let": True},
        }
    )


def depth_dose(result: voxdose.Result, dose: Floats) -> Floats:
    """Near the axis, at the depths that should be flat."""
    is_deep = (result.z > DEPTHS_CM[0]) & (result.z < DEPTHS_CM[1])
    chosen = np.ix_(is_deep, abs(result.y) < CENTRE_CM, abs(result.x) < CENTRE_CM)
    return np.asarray(dose.reshape(result.shape)[chosen].mean(axis=(1, 2)))


def fit_weights(result: voxdose.Result) -> Floats:
    """Protons for each spot. Those of a layer are equal, which leaves the fit little noise to follow."""
    energies_mev = result.columns["energy_MeV"]
    layers = 1.0 * (energies_mev[:, None] == np.unique(energies_mev))
    peaks = np.column_stack([depth_dose(result, result.influence @ layer) for layer in layers.T])
    weights, _ = scipy.optimize.nnls(peaks / peaks.max(), np.full(len(peaks), DOSE_GY))
    return np.asarray(layers @ weights / peaks.max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=float, default=2e6, help="of each run (default: 2e6)")
    histories = parser.parse_args().histories

    spots = candidate_spots()
    tank = water_tank(spots)
    weights = fit_weights(tank.run(histories=histories, seed=1))
    table = np.column_stack([*spots.values(), weights])
    np.savetxt("sobp.csv", table, "%.6g", ",", header=",".join([*spots, "weight"]), comments="")
    fresh = tank.run(weights=weights, histories=histories, seed=2, output="sobp.h5", overwrite=True)
    dose_gy = depth_dose(fresh, fresh.dose) * weights.sum()

    ripple = np.abs(dose_gy / dose_gy.mean() - 1).max()
    print(
        f"{weights.sum():.4g} protons give {dose_gy.mean():.3f} Gy from {DEPTHS_CM[0]:g} to"
        f" {DEPTHS_CM[1]:g} cm, flat within {ripple:.1%}"
    )
    return 0 if ripple <= 0.02 else 1


if __name__ == "__main__":
    sys.exit(main())
