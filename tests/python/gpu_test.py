"""The package on a GPU. It needs only NumPy and PyTorch."""

import gc
import importlib.util
import unittest
import warnings

import numpy as np

import voxdose

BEAM = {"type": "parallel", "particle": "photon", "energy": {"spectrum": "6MV"}, "field_cm": [4, 4]}
BEAM |= {"center_cm": [0, 0, -1], "direction": [0, 0, 1]}
BONE = {"type": "sphere", "center_cm": [0, 1, 4], "radius_cm": 2}
CONFIG = {
    "grid": {"shape": [40, 50, 60], "voxel_cm": [0.2] * 3, "corner_cm": [-4, -5, 0]},
    "phantom": {"fill": "water", "shapes": [BONE | {"material": "bone"}]},
    "regions": {"bone": BONE},
    "sources": [BEAM],
    "run": {"histories": 200_000, "device": "gpu"},
}


class Gpu(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore", voxdose.Note)
        try:
            voxdose.run(CONFIG, histories=1)
        except voxdose.InputError as error:
            self.skipTest(str(error))
        if not importlib.util.find_spec("torch"):
            self.skipTest("needs PyTorch")
        self.torch = importlib.import_module("torch")

    def test_warm_runs_are_fresh_ones_and_tensors_are_their_doses(self):
        protons = BEAM | {"particle": "proton", "energy": {"MeV": 90}}
        threshold = {"influence": {"threshold": 0.01}}
        for score in ({}, {"influence": True}, threshold):
            simulation = voxdose.Simulation(CONFIG | {"score": score})
            for source in (BEAM, protons, BEAM | {"energy": {"MeV": 0.05}}, BEAM | {"field_cm": [2, 3]}):
                options = {"no_uncertainty": not score and source is protons}
                fresh = voxdose.run(CONFIG | {"score": score, "sources": [source]}, **options)
                warm = simulation.run([source], **options)
                np.testing.assert_array_equal(warm.uncertainty, fresh.uncertainty)
                for result in (warm, warm, fresh):  # From the GPU's sums, and then twice from the host.
                    tensor = self.torch.from_dlpack(result)
                    self.assertTrue(tensor.is_cuda)
                    np.testing.assert_array_equal(tensor.cpu(), fresh.dose)
                    tensor.zero_()

    def test_kept_results_do_not_fill_the_gpu(self):
        simulation = voxdose.Simulation(CONFIG, histories=1000)
        results = [simulation.run()]
        free = self.torch.cuda.mem_get_info()[0]
        results += [simulation.run([BEAM | {"field_cm": [4, 4]}]) for _ in range(100)]
        self.assertLess(free - self.torch.cuda.mem_get_info()[0], 8e6)  # One dose takes 1 MB.

    def test_a_full_gpu_raises_and_the_simulation_goes_on(self):
        config = CONFIG | {"grid": {"shape": [400] * 3, "voxel_cm": [0.1] * 3, "corner_cm": [-20, -20, 0]}}
        simulation = voxdose.Simulation(config)
        expected = simulation.run(no_uncertainty=True).regions["bone"].dose
        gc.collect()
        hog = self.torch.empty(
            self.torch.cuda.mem_get_info()[0] - (100 << 20), dtype=self.torch.uint8, device="cuda"
        )
        self.assertRaisesRegex(RuntimeError, "memory", simulation.run)
        self.assertRaisesRegex(voxdose.InputError, "GPU", voxdose.run, config)
        del hog
        self.torch.cuda.empty_cache()
        self.assertAlmostEqual(simulation.run().regions["bone"].dose / expected, 1, places=12)
