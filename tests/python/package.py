"""The Python package beside the program, in a scratch folder."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from program import GRID, ProgramTest

import voxdose

SHAPE = tuple(reversed(GRID["shape"]))
BEAM = {
    "type": "divergent",
    "particle": "photon",
    "energy": {"MeV": 0.06},
    "position_cm": [0.5, -0.75, -20],
    "target_cm": [0.5, -0.75, 2],
    "field_cm": [3, 2],
}
SPOTS = {"type": "spots", "center_cm": [0.5, -0.75, 0], "direction": [0, 0, 1], "sigma_cm": 0.1}


def on_grid(values):
    return voxdose.Image(values, GRID["voxel_cm"], GRID["corner_cm"])


def ct_numbers():
    """No flip or turn of the array leaves it the same."""
    hu = np.random.default_rng(1).integers(-80, 120, SHAPE)
    hu[1:3, :2, :3], hu[3, 3:, 5:], hu[0, 0, :] = 900, -750, -1000
    return hu


class PackageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)
        warnings.simplefilter("ignore", voxdose.Note)

    def assert_same_bits(self, one, other):
        self.assertTrue(one.dose.any())
        np.testing.assert_array_equal(one.dose, other.dose)
        np.testing.assert_array_equal(one.uncertainty, other.uncertainty)
        self.assertEqual((one.regions, one.histories_delivered), (other.regions, other.histories_delivered))

    def by_program(self, **changes):
        self.simulate(**changes)
        return voxdose.open("dose.h5")

    def script(self, text):
        """Runs it in a new interpreter, which must end in good order."""
        reply = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, timeout=600)
        self.assertEqual(reply.returncode, 0, reply.stdout + reply.stderr)
        return reply
