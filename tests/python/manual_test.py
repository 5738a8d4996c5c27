"""The manual's Python, run as it is written."""

import re

import numpy as np
from package import PackageTest
from program import ROOT


class Manual(PackageTest):
    def blocks_of(self, page):
        names = {}
        exec("\n".join(re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)), names)
        return names

    def test_the_tutorial_covers_the_target_and_spares_the_cord(self):
        names = self.blocks_of("docs/tutorials/python-plan.md")
        dose_gy, plan, predicted = names["dose_gy"], names["plan"], names["predicted"]
        self.assertAlmostEqual(dose_gy[plan.regions["target"].mask].mean(), 2, delta=0.05)
        self.assertGreater(names["d95"], 1.7)
        self.assertLess(dose_gy[plan.regions["cord"].mask].mean(), 0.3)
        for name, region in plan.regions.items():
            dose, error = plan.histories_delivered * np.array([region.dose, region.uncertainty])
            other = predicted.regions[name]
            self.assertLess(abs(dose - other.dose), 4 * np.hypot(error, other.uncertainty))
        self.assertEqual(
            {path.name for path in self.folder.iterdir()}, {"dvh.png", "slices.png", "plan.h5", "plan.nii.gz"}
        )

    def test_the_reference(self):
        small, large = self.blocks_of("docs/reference/python.md")["results"]
        self.assertGreater(small.dose[10, 19:21, 19:21].mean(), 2 * large.dose[10, 19:21, 19:21].mean())
