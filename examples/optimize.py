#!/usr/bin/env python3
"""Finds beamlet weights that give a target 2 Gy and spare an organ.

It writes the weights for `voxdose apply`, and a configuration that delivers them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

import voxdose

Floats = NDArray[np.float64]

TARGET_GY = 2.0
ORGAN_IMPORTANCE = 0.05
REST_IMPORTANCE = 0.05


def optimize(result: voxdose.Result, target: str, organ: str) -> Floats:
    """Minimises the mean squared miss in the target, plus small parts of the mean squared dose elsewhere."""
    in_target, in_organ = (result.regions[name].mask.ravel() for name in (target, organ))
    importance = np.full(in_target.size, REST_IMPORTANCE / in_target.size)
    importance[in_organ] = ORGAN_IMPORTANCE / in_organ.sum()
    importance[in_target] = 1 / in_target.sum()

    # An entry is about 1e-12 Gy per history. In this unit, weights of 1 give the target its mean dose.
    unit = TARGET_GY / result.influence.sum(axis=1)[in_target].mean()
    matrix = result.influence * unit

    def cost_and_slope(weights: Floats) -> tuple[float, Floats]:
        miss = matrix @ weights - TARGET_GY * in_target
        return float(importance @ miss**2), 2 * (matrix.T @ (importance * miss))

    is_sampled = result.columns["histories"] > 1
    bounds = [(0, None if usable else 0) for usable in is_sampled]
    best = scipy.optimize.minimize(
        cost_and_slope, 1.0 * is_sampled, jac=True, method="L-BFGS-B", bounds=bounds
    )
    return np.asarray(best.x * unit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path, help="a result with an influence matrix")
    parser.add_argument("--target", default="target", help="a region's name")
    parser.add_argument("--organ", default="organ", help="a region's name")
    parser.add_argument("--weights", type=Path, default=Path("weights.txt"), help="where to write them")
    parser.add_argument("--plan", type=Path, default=Path("delivery.json"), help="where to write it")
    arguments = parser.parse_args()

    result = voxdose.open(arguments.result)
    weights = optimize(result, arguments.target, arguments.organ)
    plan = result.config
    plan["sources"] = result.sources_for(weights)
    del plan["score"]
    plan["run"]["seed"] += 1
    np.savetxt(arguments.weights, weights)
    arguments.plan.write_text(json.dumps(plan))
    print(
        f"{np.count_nonzero(weights)} of {weights.size} beamlets are open, for {weights.sum():.6g} histories"
    )


if __name__ == "__main__":
    main()
