"""Spots and LET as a user meets them."""

import re
import subprocess
import sys

import h5py
import nibabel
import numpy as np
import samples_test
from program import ROOT, ProgramTest

GRID = {"shape": [20, 24, 30], "voxel_cm": [0.4, 0.4, 0.3], "corner_cm": [-4, -4.8, 0]}
ROWS = [
    {"energy_MeV": 60, "x_cm": 2, "y_cm": -1, "weight": 3},
    {"energy_MeV": 90.5, "x_cm": -1.5, "y_cm": 2, "weight": 1},
]
FIELD = {
    "type": "spots",
    "particle": "proton",
    "center_cm": [0, 0, 0],
    "direction": [0, 0, 1],
    "sigma_cm": 0.3,
}
PENCIL = {
    "type": "parallel",
    "particle": "proton",
    "energy": {"MeV": 80},
    "center_cm": [0, 0, 0],
    "direction": [0, 0, 1],
    "field_cm": [0, 0],
}


def build_peak(folder):
    command = [sys.executable, ROOT / "examples/sobp.py", "--histories", "1e6"]
    subprocess.run(command, cwd=folder, check=True)


class ProtonTest(ProgramTest):
    def configure(self, **changes):
        run = {"histories": 2000, "device": "cpu", "threads": 1}
        usual = {"grid": GRID, "sources": [FIELD | {"spots": ROWS}], "physics": None, "run": run}
        return super().configure(**(usual | changes))

    def centre_of_dose(self):
        dose = self.read("dose")
        return [
            np.average(self.read(name), weights=dose.sum(axis=others))
            for name, others in (("x", (0, 1)), ("y", (0, 2)), ("z", (1, 2)))
        ]


class Spots(ProtonTest):
    def test_each_spot_lands_at_its_place_with_its_share_and_range(self):
        self.simulate()
        dose, x, z = self.read("dose"), self.read("x"), self.read("z")
        right, left = dose[:, :, x > 0.2].sum(axis=(1, 2)), dose[:, :, x < 0.2].sum(axis=(1, 2))
        self.assertAlmostEqual(z[right.argmax()], 3.05, delta=0.25)
        self.assertAlmostEqual(z[left.argmax()], 6.4, delta=0.25)
        self.assertAlmostEqual(right.sum() / left.sum(), 3 * 60 / 90.5, delta=0.3)
        _, row, column = np.unravel_index(dose.argmax(), dose.shape)
        np.testing.assert_allclose([x[column], self.read("y")[row]], [2, -1], atol=0.25)
        self.assertLess(abs(self.inspect()["energy"]["imbalance"]), 1e-6)

    def test_a_table_gives_the_same_bits_however_it_is_saved(self):
        self.simulate()
        listed = self.read("sums/sum_low")
        for text in (
            "energy_MeV,x_cm,y_cm,weight\n60,2,-1,3\n90.5,-1.5,2,1\n",
            "\ufeffField 1\r\n\r\nWeight;Energy (MeV);X [mm];Y [mm]\r\n"
            "3;60;20;-10\r\n;;;\r\n1;90,5;-15;20\r\n",
            "energy\tx\ty_cm\tweight\nMeV\tcm\n60\t2\t-1\t3\n90.5\t-1.5\t2\t1\n",
        ):
            (self.folder / "spots.csv").write_text(text, newline="")
            self.simulate(sources=[FIELD | {"file": "spots.csv"}])
            np.testing.assert_array_equal(self.read("sums/sum_low"), listed, text)

    def test_fields_share_the_histories_by_their_spots_weights(self):
        fields = [FIELD | {"spots": [row]} for row in ROWS]
        self.assertIn("75% of the histories", self.voxdose("check", self.configure(sources=fields)).stdout)

    def test_a_gantry_places_the_spots_at_the_isocentre(self):
        field = {
            "type": "spots",
            "isocenter_cm": [0, 0, 4.5],
            "gantry_deg": 90,
            "patient_position": "HFS",
            "nozzle_cm": 50,
            "scan_distance_cm": [200, 250],
            "spots": [{"energy_MeV": 250, "x_cm": 2.2, "y_cm": 1.65}],
        }
        self.simulate(sources=[field])
        # From the patient's left, the X axis of IEC 61217 points to the back and its Y to the head.
        np.testing.assert_allclose(self.centre_of_dose(), [0, 2.2, 6.15], atol=0.25)

    def test_tens_of_thousands_run_at_once(self):
        rows = (f"{50 + i % 30},{i % 61 / 10 - 3},{i % 71 / 10 - 3.5}" for i in range(50_000))
        (self.folder / "spots.csv").write_text("\n".join(["energy_MeV,x_cm,y_cm", *rows]))
        self.simulate(sources=[FIELD | {"file": "spots.csv"}])
        self.assertAlmostEqual(self.inspect()["energy"]["emitted_MeV"], 64.5, delta=0.7)

    def test_the_stored_configuration_repeats_the_run(self):
        self.simulate()
        first = self.read("sums/sum_low")
        with h5py.File(self.folder / "dose.h5") as result:
            (self.folder / "again.json").write_text(result.attrs["config"])
        self.voxdose("run", "again.json", "-o", "dose.h5", "--overwrite")
        np.testing.assert_array_equal(self.read("sums/sum_low"), first)


class Columns(ProtonTest):
    def test_a_spot_of_weight_0_keeps_its_place(self):
        spots = [ROWS[0], ROWS[0] | {"weight": 0}, ROWS[1]]
        self.simulate(sources=[FIELD | {"spots": spots}], score={"influence": True})
        np.testing.assert_allclose(self.read("influence/histories"), [1500, 0, 500], rtol=0.15)
        self.assertEqual(np.diff(self.read("influence/indptr"))[1], 0)

    def test_a_hit_in_air_does_not_raise_the_threshold(self):
        air = {"type": "box", "min_cm": [-9, -9, 0], "max_cm": [9, 9, 6], "material": "air"}
        self.simulate(
            "--histories",
            8e4,
            phantom={"fill": "water", "shapes": [air]},
            sources=[FIELD | {"spots": [{"energy_MeV": 150}] * 8}],
            score={"influence": {"threshold": 0.01}},
        )
        dose, starts, rows = (self.read(f"influence/{name}") for name in ("data", "indptr", "indices"))
        in_air = self.read("density").ravel()[rows] < 0.01
        highest, lowest = (
            np.maximum.reduceat(dose * ~in_air, starts[:-1]),
            np.minimum.reduceat(dose, starts[:-1]),
        )
        self.assertGreater((np.maximum.reduceat(dose, starts[:-1]) / highest).max(), 2)
        np.testing.assert_allclose(lowest / highest, 0.0105, atol=0.0005)


class Refusals(ProtonTest):
    def test_what_protons_cannot_do_is_named(self):
        photons = PENCIL | {"particle": "photon", "energy": {"MeV": 6}}
        gantry = {"type": "spots", "isocenter_cm": [0, 0, 4], "patient_position": "HFS", "spots": ROWS}
        for changes, parts in (
            ({"sources": [PENCIL, photons]}, ["/sources/1", "cannot share a run"]),
            ({"sources": [photons], "score": {"let": True}}, ["/score/let", "protons only"]),
            ({"physics": {"electron_transport": False}}, ["/physics/electron_transport"]),
            ({"physics": {"step_scale": 0.5}}, ["/physics/step_scale"]),
            ({"phantom": {"fill": "water", "outside": "air"}}, ["/phantom/outside", "vacuum"]),
            ({"sources": [PENCIL | {"energy": {"MeV": 301}}]}, ["300 MeV end"]),
            ({"sources": [PENCIL | {"energy": {"spectrum": "6MV"}}]}, ["spectra are of photons"]),
            ({"sources": [photons | {"energy": {"MeV": 80}}]}, ["50 MeV end"]),
            ({"sources": [FIELD | {"spots": ROWS, "particle": "electron"}]}, ["spots are of protons"]),
            ({"sources": [FIELD | {"spots": ROWS, "rotation": {}}]}, ["rotation"]),
            ({"sources": [FIELD | {"spots": [{"x_cm": 1}]}]}, ["/spots/0", "no energy"]),
            ({"sources": [FIELD | {"spots": [{"energy_MeV": 299, "sigma_MeV": 1}]}]}, ["0 to 0.25"]),
            ({"sources": [FIELD | {"spots": [{"energy_MeV": 99, "weight": 0}]}]}, ["weight is 0"]),
            ({"sources": [FIELD | {"spots": ROWS, "correlation": [0, 1.5]}]}, ["/correlation/1", "-1 to 1"]),
            ({"sources": [FIELD | {"spots": [{"energy_MeV": 99, "x_cm": 50}]}]}, ["misses the grid"]),
            ({"sources": [gantry]}, ["nozzle_cm"]),
        ):
            with self.subTest(changes):
                self.refuses(["run", self.configure(**changes), "-o", "dose.h5"], *parts)

    def test_a_bad_table_is_refused_at_its_line(self):
        plan = self.configure(sources=[FIELD | {"file": "spots.csv"}])
        for text, parts in (
            ("energy_MeV,x_cm,wieght\n60,0,1\n", ["line 1", "wieght"]),
            ("energy_MeV,x_cm,x_mm\n60,0,1\n", ["line 1", "repeats"]),
            ("energy_MeV,weight\n60,1\n70,-1\n", ["line 3", "weight is -1"]),
            ("x_cm,y_cm\n1,1\n", ["line 2", "no energy"]),
            ("60,0,0,1\n", ["no header"]),
        ):
            with self.subTest(text):
                (self.folder / "spots.csv").write_text(text)
                self.refuses(["check", plan], "spots.csv", *parts)


class Let(ProtonTest):
    def setUp(self):
        super().setUp()
        self.plan = self.configure(sources=[PENCIL], score={"let": True})
        self.voxdose("run", self.plan, "-o", "dose.h5")

    def assert_same_let(self, other):
        with h5py.File(self.folder / other) as result:
            for name in ("let", "sums/let_loss_low", "sums/let_weighted_low", "sums/square_low"):
                np.testing.assert_array_equal(result[name][()], self.read(name), name)

    def test_it_rises_to_the_end_of_the_range(self):
        let = self.read("let")[:, 12, 10]
        self.assertAlmostEqual(let[0], 1.0, delta=0.15)
        self.assertGreater(let[17], 8)
        self.assertEqual(let[25], 0)

    def test_it_resumes_and_merges_exactly(self):
        self.voxdose("run", self.plan, "-o", "first.h5", "--histories", 700, "--threads", 2)
        self.voxdose("run", self.plan, "-o", "rest.h5", "--histories", 1300, "--first-history", 700)
        self.voxdose("merge", "first.h5", "rest.h5", "-o", "merged.h5")
        self.assert_same_let("merged.h5")
        self.voxdose("run", self.plan, "-o", "first.h5", "--resume")
        self.assert_same_let("first.h5")
        self.refuses(["run", self.configure(sources=[PENCIL]), "-o", "first.h5", "--resume"], "/score")

    def test_its_export_is_refused_where_it_was_not_scored(self):
        self.simulate()
        self.refuses(["export", "dose.h5", "-o", "let.nii", "--quantity", "let"], "no LET")


class LetExport(ProtonTest):
    def test_an_image_holds_the_results_values(self):
        self.simulate(score={"let": True})
        image = nibabel.load(self.export("let.nii", "--quantity", "let"))
        np.testing.assert_array_equal(image.get_fdata().T, self.read("let"))


class SpreadOutPeak(ProtonTest):
    def test_a_fresh_run_is_flat_within_2_percent(self):
        build_peak(self.folder)
        protons = np.loadtxt(self.folder / "sobp.csv", delimiter=",", skiprows=1)[:, 3].sum()
        with h5py.File(self.folder / "sobp.h5") as result:
            depth_cm, dose_gy = result["z"][()], protons * result["dose"][:, 7:13, 7:13].mean(axis=(1, 2))
        np.testing.assert_allclose(dose_gy[(depth_cm > 4) & (depth_cm < 7)], 2, rtol=0.02)
        self.assertLess(dose_gy[depth_cm > 8.2].max(), 0.02)


class Head(samples_test.SampleTest):
    def test_the_peaks_spots_stop_under_as_much_matter_as_in_water(self):
        build_peak(self.folder)
        self.unpack("head_phantom_protons", "CT").rename(self.folder / "head")
        page = (ROOT / "docs/how-to/optimize.md").read_text()
        (plan,) = re.findall(r"^```json\n(.*?)^```", page, re.S | re.M)
        (self.folder / "plan.json").write_text(plan)
        self.voxdose("run", "plan.json", "-o", "dose.h5", "--histories", "2e5")
        across = np.ix_(abs(self.read("z") + 0.2) < 0.6, self.read("y") > -32, abs(self.read("x")) < 0.6)
        dose, density = (self.read(name)[across].mean(axis=(0, 2)) for name in ("dose", "density"))
        last = np.flatnonzero(dose > dose.max() / 2)[-1]
        self.assertAlmostEqual(0.2 * density[: last + 1].sum(), 7.4, delta=0.4)
        self.assertGreater(self.inspect()["energy"]["deposited_MeV"], 80)
