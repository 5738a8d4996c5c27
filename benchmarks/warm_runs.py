#!/usr/bin/env python3
"""Times what one more run from Python costs beside transport, on 180^3 voxels, and watches its memory."""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import voxdose


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def phantoms() -> dict[str, dict[str, Any]]:
    z, y, x = np.ogrid[-18:18:180j, -18:18:180j, -18:18:180j]
    radius = np.hypot(x / 17, y / 12) + 0 * z
    hu = np.random.default_rng(1).normal(0, 15, radius.shape) + np.select(
        [radius > 1, radius > 0.9, np.hypot(abs(x) - 8, y) + 0 * z < 5], [-1000, 600, -750], 40
    )
    ct = voxdose.Image(hu, 0.2, [-18] * 3)
    return {
        "water": {
            "grid": {"shape": [180] * 3, "voxel_cm": [0.2] * 3, "corner_cm": [-18] * 3},
            "phantom": {"fill": "water"},
        },
        "CT": {"phantom": {"ct": ct}, "regions": {"target": {"mask": x**2 + y**2 + z**2 < 9}}},
    }


def beam(run: int) -> dict[str, Any]:
    keys = {
        "type": "divergent",
        "particle": "photon",
        "energy": {"spectrum": "6MV"},
        "patient_position": "HFS",
    }
    return keys | {"isocenter_cm": [0, 0, 0], "gantry_deg": 37 * run % 360, "field_cm": [5 + run % 6, 10]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--histories", type=float, default=1e6)
    arguments = parser.parse_args()

    warnings.simplefilter("ignore", voxdose.Note)
    for name, phantom in phantoms().items():
        start = time.perf_counter()
        simulation = voxdose.Simulation(phantom | {"sources": [beam(0)]}, device=arguments.device)
        simulation.run(histories=arguments.histories)
        first_seconds = time.perf_counter() - start
        beside_ms, memory_mb = [], []
        for run in range(arguments.runs):
            start = time.perf_counter()
            result = simulation.run([beam(run)], histories=arguments.histories, seed=run, progress=False)
            dose, transport_seconds = result.dose, result.transport_seconds
            del result, dose  # Freeing them counts too.
            beside_ms.append(1000 * (time.perf_counter() - start - transport_seconds))
            memory_mb.append(resident_mb())
        median, slow = np.percentile(beside_ms, [50, 99])
        print(
            f"{name}: the first run {first_seconds:.2f} s; beside transport, median {median:.1f} ms and"
            f" 99th percentile {slow:.1f} ms;"
            f" memory {memory_mb[len(memory_mb) // 10]:.0f} MB after a tenth of the runs,"
            f" {memory_mb[-1]:.0f} MB after all"
        )


if __name__ == "__main__":
    main()
