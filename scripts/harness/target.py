"""The uncertainty that a run states where a target judges it, and its true error there."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np


@dataclass(frozen=True)
class Errors:
    """Both are relative, and rms over the voxels or the runs."""

    stated: float
    true: float
    samples: int


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def judged_voxels(result: h5py.File) -> np.ndarray:
    """As docs/how-to/long-runs.md defines them."""
    dose, error, density = (result[name][()].astype(float) for name in ("dose", "uncertainty", "density"))
    dense = density >= 0.02 * (density**2).sum() / density.sum()
    judged: np.ndarray = dense & (dose > dose.flat[np.where(dense, dose - 3 * error, 0).argmax()] / 2)
    return judged


def errors_against(truth: np.ndarray, truth_error: np.ndarray, dose: np.ndarray, error: np.ndarray) -> Errors:
    """The reference's own variance is taken off."""
    excess = np.mean(((dose - truth) ** 2 - truth_error**2) / truth**2)
    return Errors(rms(error / dose), float(np.sqrt(max(excess, 0))), dose.size)


def voxel_errors(run: Path, reference: Path) -> Errors:
    with h5py.File(run) as short, h5py.File(reference) as long:
        judged = judged_voxels(short)
        return errors_against(
            *(file[name][()][judged] for file in (long, short) for name in ("dose", "uncertainty"))
        )


def region_dose(path: Path, region: str) -> tuple[float, float]:
    with h5py.File(path) as result:
        table = result["regions"]
        index = table["name"].asstr()[()].tolist().index(region)
        return float(table["dose"][index]), float(table["uncertainty"][index])


def region_errors(estimates: list[tuple[float, float]], reference: tuple[float, float]) -> Errors:
    doses, errors = np.transpose(estimates)
    return errors_against(np.array(reference[0]), np.array(reference[1]), doses, errors)
