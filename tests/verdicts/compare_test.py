"""The three verdicts of `compare`, and what it makes of its files' labels and grids."""

import json
import os
import resource
from pathlib import Path

import h5py
import nibabel
import numpy as np
from program import LPS_TO_RAS, ProgramTest, box, centres_mm
from scipy.spatial.transform import Rotation

from synthetic import dicom

AGREE, DISAGREE, TOO_NOISY = 0, 1, 3
DOSE_CLASS = "1.2.840.10008.5.1.4.1.1.481.2"
CUBE = {"shape": [20, 20, 20], "voxel_cm": [0.2, 0.2, 0.2], "corner_cm": [-2, -2, -2]}
BATH = {"shape": [40, 40, 40], "voxel_cm": [0.25] * 3, "corner_cm": [-5] * 3}


def bump(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """In Gy, of mm. It has no symmetry, so a wrong turn shows."""
    return 2 * np.exp(-(((x - 1) / 20) ** 2 + ((y + 1) / 14) ** 2 + ((z - 1) / 28) ** 2))


class CompareTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.study = dicom.new_study()

    def verdict(self, *arguments: object, status: int) -> dict:
        reply = json.loads(self.voxdose("compare", *arguments, "--json", status=status).stdout)
        outcome = {AGREE: "agree", DISAGREE: "disagree", TOO_NOISY: "too_noisy"}[status]
        self.assertEqual((reply["verdict"]["outcome"], reply["agree"]), (outcome, status == AGREE))
        return reply

    def rt_dose(self, name: str, factor: float = 1, degrees: tuple = (0, 0, 0), **labels: object) -> str:
        """The bump on the cube's voxels, which are turned about its middle."""
        axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
        positions = np.einsum("ij,j...->i...", axes, centres_mm(CUBE))
        attributes = {
            "Modality": "RTDOSE",
            "ImagePositionPatient": dicom.decimals(positions[:, 0, 0, 0]),
            "ImageOrientationPatient": [f"{cosine:.8f}" for cosine in axes.T[:2].ravel()],
            "PixelSpacing": [2, 2],
            "GridFrameOffsetVector": list(range(0, 40, 2)),
            **dict.fromkeys(("Rows", "Columns", "NumberOfFrames"), 20),
            **dict.fromkeys(("BitsAllocated", "BitsStored"), 16),
            "HighBit": 15,
            "PixelRepresentation": 0,
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "DoseUnits": "GY",
            "DoseType": "PHYSICAL",
            "DoseSummationType": "PLAN",
            "DoseGridScaling": f"{1e-4 * factor:.8g}",
            "PixelData": np.round(bump(*positions) / 1e-4).astype("<u2").tobytes(),
        }
        dicom.save(self.folder / name, self.study, DOSE_CLASS, dicom.item(**attributes | labels))
        return name


class Noise(CompareTest):
    def run_beam(self, name: str, spectrum: str, seed: int) -> str:
        beam = {"type": "parallel", "particle": "photon", "energy": {"spectrum": spectrum}}
        beam |= {"center_cm": [0, 0, 0], "direction": [0, 0, 1], "field_cm": [6, 6]}
        grid = {"shape": [20, 20, 30], "voxel_cm": [0.4, 0.4, 0.4], "corner_cm": [-4, -4, 0]}
        config = self.configure(grid=grid, sources=[beam], physics=None, normalize={"histories": 1e12})
        self.voxdose("run", config, "-o", name, "--seed", seed, "--histories", 10_000)
        return name

    def test_noisy_runs_never_agree(self) -> None:
        one, two = self.run_beam("one.h5", "6MV", 1), self.run_beam("two.h5", "6MV", 2)
        harder = self.run_beam("harder.h5", "18MV", 3)
        self.verdict(one, two, status=TOO_NOISY)
        self.assertIn("TOO NOISY", self.voxdose("compare", one, two, status=TOO_NOISY).stdout)
        self.verdict(one, two, "--scale", 1.1, status=TOO_NOISY)
        self.verdict(harder, two, "--normalize", "max", status=TOO_NOISY)
        self.verdict(one, two, "--scale", 2, status=DISAGREE)
        self.verdict(one, one, status=AGREE)

    def test_noise_is_seen_in_a_file_that_does_not_state_it(self) -> None:
        dose = bump(*centres_mm(CUBE))
        noisy = dose * np.random.default_rng(1).normal(1, 0.1, dose.shape)
        files = self.save_image("noisy.nii", noisy, CUBE), self.save_image("exact.nii", dose, CUBE)
        self.assertGreater(self.verdict(*files, status=TOO_NOISY)["gamma"]["pass_rate"], 0.95)

    def test_points_that_are_not_covered_fail(self) -> None:
        dose = bump(*centres_mm(CUBE))
        whole = self.save_image("whole.nii", dose, CUBE)
        part = (
            self.save_image("part.nii", dose[:4, :4, :4], CUBE | {"shape": [4, 4, 4]}),
            self.save_image("middle.nii", dose[8:12, 8:12, 8:12], CUBE | {"corner_cm": [-0.4] * 3}),
        )
        for name in part:
            reply = self.verdict(name, whole, status=DISAGREE)
            self.assertAlmostEqual(reply["reference"]["peak"], 2, 5)
            self.assertLess(reply["gamma"]["pass_rate"], 0.02)
        self.assertEqual(reply["points_uncovered"], (dose >= 0.2).sum() - 64)
        self.verdict(whole, "middle.nii", status=AGREE)

    def test_a_dose_that_is_too_low_keeps_its_points(self) -> None:
        is_field = centres_mm(CUBE)[0] < 0
        low, measured = (self.save_image(f"{n}.nii", np.where(is_field, 1, n / 100), CUBE) for n in (4, 12))
        self.assertEqual(self.verdict(low, measured, status=DISAGREE)["points"], 8000)

    def test_the_scales_uncertainty_is_allowed_for(self) -> None:
        self.simulate(grid=CUBE, normalize={"histories": 1})
        dose = np.ones((20, 20, 20))
        with h5py.File(self.folder / "dose.h5", "r+") as result:
            result["dose"][...], result["uncertainty"][...] = dose, 1e-3
        high = self.save_image("high.nii", 1.06 * dose, CUBE)
        self.verdict("dose.h5", high, status=DISAGREE)
        with h5py.File(self.folder / "dose.h5", "r+") as result:
            result.attrs["scale_uncertainty"] = 0.037
        self.verdict("dose.h5", high, status=TOO_NOISY)
        self.verdict(high, "dose.h5", status=TOO_NOISY)
        self.verdict("dose.h5", "dose.h5", "--scale", 1.06, status=DISAGREE)  # The same calibration.


class HighDose(CompareTest):
    """A target of 60 Gy in a bath of 12 Gy, which has over 95% of the points."""

    CRITERIA = ("--gamma", "3%/2mm", "--reference-dose", 60)

    def plan(self, radius_mm: float = 20, shift_mm: float = 0) -> np.ndarray:
        x, y, z = centres_mm(BATH)
        return 12 + 48 / (1 + np.exp((np.sqrt((x - shift_mm) ** 2 + y**2 + z**2) - radius_mm) / 1.5))

    def result(self, dose: np.ndarray, noise: float) -> str:
        regions = {"PTV": box([-1] * 3, [1] * 3), "Bath": box([3] * 3, [4] * 3)}
        self.simulate("--histories", 100, grid=BATH, regions=regions, normalize={"histories": 1})
        with h5py.File(self.folder / "dose.h5", "r+") as result:
            result["dose"][...] = dose * np.random.default_rng(1).normal(1, noise, dose.shape)
            result["uncertainty"][...] = noise * dose
        return "dose.h5"

    def test_a_bath_does_not_carry_a_wrong_target(self) -> None:
        planned = self.save_image("plan.nii", self.plan(), BATH)
        for factor, noise in ((0.93, 0.001), (1.07, 0.02)):
            files = self.result(factor * self.plan(), noise), planned
            reply = self.verdict(*files, *self.CRITERIA, status=DISAGREE)
            self.assertGreater(reply["verdict"]["passing_share"], 0.95)
            self.assertAlmostEqual(reply["high_dose"]["ratio"], factor, delta=0.002)
            self.assertEqual(reply["high_dose"]["points"], (self.plan() >= 48).sum())
            self.assertEqual(list(reply["gamma"]["failing_regions"]), ["PTV"])
        shown = self.voxdose("compare", *files, *self.CRITERIA, status=DISAGREE).stdout
        self.assertRegex(shown, r"(?s)High dose +mean ratio 1\.0[67].*Regions .* in PTV \(.*too high")

    def test_doses_within_the_criteria_agree(self) -> None:
        planned = self.save_image("plan.nii", self.plan(), BATH)
        for dose in (0.975 * self.plan(), self.plan(shift_mm=1.8), self.plan(radius_mm=18.5)):
            self.verdict(self.result(dose, 0.015), planned, *self.CRITERIA, status=AGREE)
        self.verdict(self.result(self.plan(), 0.2), planned, *self.CRITERIA, status=TOO_NOISY)

    def test_a_target_that_is_only_too_high_or_low_has_no_allowance_for_a_shift(self) -> None:
        for radius_mm in (8, 20):
            planned = self.save_image("plan.nii", self.plan(radius_mm), BATH)
            for factor in (0.955, 1.045):
                files = self.result(factor * self.plan(radius_mm), 0.003), planned
                self.verdict(*files, *self.CRITERIA, status=DISAGREE)

    def test_a_sharp_peak_may_be_shifted(self) -> None:
        def peaks(shift_mm: float) -> list:
            x, y, z = centres_mm(BATH) - 1.25
            x = x - shift_mm
            bragg = np.where(x < 0, 20 + 40 * np.exp(-((x / 6) ** 2)), 60 * np.exp(-((x / 4) ** 2)))
            squared = x**2 + y**2 + z**2
            return [bragg * (y**2 + z**2 < 900), 60 * np.exp(-squared / 50), 6000 / np.maximum(squared, 4)]

        for shift_mm in (-1.8, 0.9, 1.8):
            for planned, shifted in zip(peaks(0), peaks(shift_mm), strict=True):
                files = self.save_image("a.nii", shifted, BATH), self.save_image("b.nii", planned, BATH)
                reply = self.verdict(*files, *self.CRITERIA, status=AGREE)["high_dose"]
                self.assertLess(abs(reply["ratio"] - 1), reply["passing_deviation"])

    def test_the_voxel_of_a_source_does_not_decide(self) -> None:
        squared = ((centres_mm(BATH) - 1.25) ** 2).sum(axis=0)
        one, other = (
            self.save_image(f"{core}.nii", 6000 / np.maximum(squared, core), BATH) for core in (1, 1.3)
        )
        for criteria in (self.CRITERIA, ("--threshold", "0.1%")):
            self.verdict(one, other, *criteria, status=AGREE)

    def test_a_noisy_voxel_is_not_the_largest_true_difference(self) -> None:
        planned = self.save_image("plan.nii", self.plan(), BATH)
        self.result(self.plan(), 1e-4)
        with h5py.File(self.folder / "dose.h5", "r+") as result:
            result["dose"][0, 0, 0], result["uncertainty"][0, 0, 0] = 57, 45
            result["dose"][20, 20, 20] -= 6
        difference = self.verdict("dose.h5", planned, *self.CRITERIA, status=AGREE)["difference"]
        self.assertAlmostEqual(difference["largest"], 0.75, 3)
        self.assertAlmostEqual(difference["beyond_noise"]["largest"], -0.1, 3)
        np.testing.assert_allclose(difference["beyond_noise"]["at_cm"], 0.125, atol=1e-5)


class Labels(CompareTest):
    def test_doses_of_unlike_kinds_are_converted_or_refused(self) -> None:
        plan = self.rt_dose("RD.dcm")
        for factor, labels, refusal, remedy in [
            (1.1, {"DoseType": "EFFECTIVE"}, "dose type", ["--rbe", 1.1]),
            (0.5, {"DoseUnits": "RELATIVE"}, "dose unit", ["--normalize", "max"]),
            (1, {"DoseSummationType": "BEAM"}, "summation type", ["--scale", 1]),
            (1, {"PatientID": "other"}, "patient ID", ["--assume-aligned"]),
            (1, {"FrameOfReferenceUID": "1.2.3"}, "frame of reference", ["--assume-aligned"]),
        ]:
            other = self.rt_dose("other.dcm", factor, **labels)
            for files in ((other, plan), (plan, other)):
                with self.subTest(labels=labels, files=files):
                    self.refuses(["compare", *files], refusal, *labels.values(), remedy[0])
                    reply = self.verdict(*files, *remedy, status=AGREE)
                    self.assertLess(abs(reply["difference"]["largest"]), 1e-6)
        self.verdict(self.rt_dose("cGy.dcm", 100, DoseUnits="CGY"), plan, status=AGREE)
        self.refuses(["compare", self.rt_dose("error.dcm", DoseType="ERROR"), plan], "ERROR")
        self.refuses(["compare", plan, plan, "--rbe", 1.1], "--rbe")

    def test_a_scan_is_converted_and_placed(self) -> None:
        dose = self.rt_dose("RD.dcm")
        mm = np.arange(-15, 16, 2)
        rows = "".join(f"{at},{100 * bump(at, 1, 1)}\n" for at in mm)
        (self.folder / "cGy.csv").write_text("x (mm),Dose (cGy)\n" + rows)
        reply = self.verdict(dose, "cGy.csv", "--through", 0, 0.1, 0.1, status=AGREE)
        self.assertLess(reply["difference"]["rms"], 1e-4)

        # The beam's axis is at x = 2 mm, and the surface at z = -20 mm.
        scans = [
            ("SCAN_CURVETYPE=PDD\nSCAN_OFFAXIS_CROSSPLANE=5", mm + 20, bump(7, 1, mm)),
            ("SCAN_CURVETYPE=CROSSPLANE_PROFILE\nSCAN_DEPTH=31", mm, bump(mm + 2, 1, 11)),
        ]
        text = "".join(
            f"BEGIN_SCAN 1\n{settings}\nBEGIN_DATA\n"
            + "".join(f"{at} {value}\n" for at, value in zip(positions, values, strict=True))
            + "END_DATA\nEND_SCAN 1\n"
            for settings, positions, values in scans
        )
        (self.folder / "tank.mcc").write_text(text)
        self.refuses(["compare", dose, "tank.mcc"], "2 scans", "--scan")
        self.refuses(["compare", dose, "tank.mcc", "--scan", 1], "RELATIVE", "--normalize max")
        for number in (1, 2):
            options = ["--scan", number, "--scale", 1, "--through", 0.2, 0.1, 0]
            self.assertLess(self.verdict(dose, "tank.mcc", *options, status=AGREE)["difference"]["rms"], 1e-4)

    def test_depths_start_at_the_water_under_air(self) -> None:
        def simulate(*spans_cm: tuple) -> None:
            slabs = [box([-2, -2, low], [2, 2, high]) | {"material": "water"} for low, high in spans_cm]
            beam = {"type": "parallel", "center_cm": [0, 0, -5], "direction": [0, 0, 1], "field_cm": [4, 4]}
            self.simulate(
                grid={"shape": [1, 1, 20], "voxel_cm": [4, 4, 0.5], "corner_cm": [-2, -2, -3]},
                phantom={"fill": "air", "shapes": slabs},
                sources=[beam | {"particle": "photon", "energy": {"MeV": 0.03}}],
            )

        simulate((0.2, 7))
        rows = zip(self.read("z")[8:] - 0.2, self.read("dose")[8:, 0, 0], strict=True)
        (self.folder / "pdd.csv").write_text("depth_cm,dose\n" + "".join(f"{z},{d}\n" for z, d in rows))
        self.assertIn("depth 0 at z = 0.2 cm", self.voxdose("compare", "dose.h5", "pdd.csv").stdout)
        simulate((-2, -1.5), (0, 7))
        self.refuses(["compare", "dose.h5", "pdd.csv"], "--surface-cm", "z = -2 and last at 0 cm")

    def test_a_result_has_labels_too(self) -> None:
        self.simulate()
        self.refuses(["compare", "dose.h5", self.rt_dose("RD.dcm")], "Gy per history", "--scale")
        first, second = (self.export(name, "--scale", 1e15) for name in ("first.dcm", "second.dcm"))
        self.verdict(first, second, status=AGREE)  # Each has a frame of its own, which means nothing.
        dicom.write_ct(
            self.folder / "CT", dicom.new_study(), np.zeros((5, 6, 8), np.int16), [0, -30, 20], [5] * 3
        )
        self.simulate(phantom={"ct": "CT"}, grid=None, normalize={"histories": 1e15})
        self.refuses(["compare", "dose.h5", "RD.dcm"], "frame of reference")


class Files(CompareTest):
    def test_oblique_doses_are_resampled(self) -> None:
        straight = self.rt_dose("straight.dcm")
        slight = self.rt_dose("slight.dcm", degrees=(0, 0.01, 0))
        for files in ((slight, straight), (straight, slight)):
            reply = self.verdict(*files, status=AGREE)
            self.assertEqual(reply["points_outside"], 0)
            self.assertLess(abs(reply["difference"]["largest"]), 1e-3)

        wide = {"shape": [40] * 3, "voxel_cm": [0.2] * 3, "corner_cm": [-4] * 3}
        truth = self.save_image("truth.nii", bump(*centres_mm(wide)), wide)
        turned = self.rt_dose("turned.dcm", degrees=(20, -35, 130))
        reply = self.verdict(truth, turned, status=AGREE)
        self.assertLess(reply["difference"]["rms"], 0.006)
        self.verdict(turned, truth, "--threshold", "50%", status=AGREE)
        self.assertGreater(self.verdict(turned, truth, status=DISAGREE)["points_uncovered"], 0)

        affine = nibabel.affines.from_matvec(
            2 * Rotation.from_euler("z", 30, degrees=True).as_matrix(), [-8, -26, -20]
        )
        positions = nibabel.affines.apply_affine(affine, np.indices((20, 20, 20)).T).T
        nibabel.save(nibabel.Nifti1Image(bump(*positions), LPS_TO_RAS @ affine), self.folder / "turned.nii")
        self.assertLess(self.verdict(truth, "turned.nii", status=AGREE)["difference"]["rms"], 0.006)

    def test_an_undershoot_is_no_dose(self) -> None:
        dose = bump(*centres_mm(CUBE))
        dose[0, 0, 0] = -2e-4
        self.verdict(self.save_image("under.nii", dose, CUBE), self.rt_dose("RD.dcm"), status=AGREE)

    def test_a_failure_is_never_a_verdict(self) -> None:
        dose = self.rt_dose("RD.dcm")
        with Path("/dev/full").open("w") as full:
            self.voxdose("compare", dose, dose, status=2, preexec_fn=lambda: os.dup2(full.fileno(), 1))
        if os.environ.get("VOXDOSE_SANITIZE", "OFF") != "OFF":
            return  # The sanitizers cannot start under a memory limit.

        def limit_memory() -> None:
            resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))

        grid = {"shape": [400] * 3, "voxel_cm": [0.1] * 3, "corner_cm": [0] * 3}
        large = self.save_image("large.nii.gz", np.ones((400, 400, 400), np.uint8), grid)
        reply = self.voxdose("compare", large, large, status=2, preexec_fn=limit_memory)
        self.assertIn("of memory", reply.stderr)
        self.assertIn("is available", reply.stderr)
        threads = os.environ | {"OMP_NUM_THREADS": "2", "OMP_STACKSIZE": "1G"}
        self.voxdose("compare", dose, dose, status=2, preexec_fn=limit_memory, env=threads)


class Options(CompareTest):
    def flat_doses(self) -> np.ndarray:
        """A has 2 Gy where x < 0 and 1 Gy elsewhere. B is 0.03 Gy higher there. Returns where x < 0."""
        regions = {"left": box([-2, -2, -2], [-0.8, 2, 2]), "right": box([0.8, -2, -2], [2, 2, 2])}
        self.simulate("--histories", 100, grid=CUBE, normalize={"histories": 1}, regions=regions)
        is_left = centres_mm(CUBE)[0] < 0
        with h5py.File(self.folder / "dose.h5", "r+") as result:
            result["dose"][...], result["uncertainty"][...] = np.where(is_left, 2, 1), 1e-4
        self.save_image("plan.nii", np.where(is_left, 2, 1.03), CUBE)
        return is_left

    def test_the_reference_dose_sets_the_tolerance_and_the_threshold(self) -> None:
        self.flat_doses()
        files = "dose.h5", "plan.nii"
        self.assertAlmostEqual(self.verdict(*files, status=AGREE)["gamma"]["largest"], 0.75, delta=0.006)
        reply = self.verdict(*files, "--reference-dose", 1, status=DISAGREE)
        self.assertAlmostEqual(reply["gamma"]["largest"], 1.5, delta=0.006)
        self.assertAlmostEqual(reply["difference"]["largest"], -0.03, 6)
        self.assertEqual((reply["reference_dose"], reply["reference"]["peak"]), (1, 2))
        reply = self.verdict(*files, "--reference-dose", 2.4, "--threshold", "50%", status=AGREE)
        self.assertEqual(reply["gamma"]["points"], 4000)
        self.assertIn("5 times the peak", self.voxdose("compare", *files, "--reference-dose", 10).stderr)
        self.refuses(["compare", *files, "--reference-dose", 60], "--reference-dose", "number of fractions")
        self.simulate("--histories", 100)
        self.refuses(["compare", "dose.h5", "dose.h5", "--reference-dose", 2], "Gy per history")

    def test_a_region_confines_the_points_and_not_the_criteria(self) -> None:
        self.flat_doses()
        files = "dose.h5", "plan.nii", "--gamma", "1%/1mm"
        self.assertEqual(self.verdict(*files, "--region", "left", status=AGREE)["points"], 2400)
        reply = self.verdict(*files, "--region", "right", "--gamma-map", "gamma.nii", status=DISAGREE)
        self.assertEqual(
            (reply["region"], reply["reference_dose"], reply["gamma"]["pass_rate"]), ("right", 2, 0)
        )
        image = nibabel.load(self.folder / "gamma.nii")
        np.testing.assert_allclose(image.affine, nibabel.load(self.folder / "plan.nii").affine, atol=1e-4)
        np.testing.assert_allclose(
            image.get_fdata().T, np.where(centres_mm(CUBE)[0] > 8, 1.5, np.nan), atol=0.006
        )

        self.refuses(["compare", *files, "--region", "rihgt"], "--region", 'Did you mean "right"')
        self.refuses(["compare", *files, "--region", "right", "--threshold", "90%"], "--threshold")
        self.refuses(["compare", "plan.nii", "dose.h5", "--region", "left"], "Give the result first")
        body = self.save_image("body.nii", np.where(centres_mm(CUBE)[0] < 0, 2.0, 0), CUBE)
        self.assertIn("is 0 at 4,000", self.voxdose("compare", "dose.h5", body, status=DISAGREE).stderr)
        self.verdict("dose.h5", body, "--region", "left", status=AGREE)
        half = self.save_image("half.nii", np.full((10, 20, 20), 2.0), CUBE)
        self.assertIn(
            "1,200 of the 2,400", self.voxdose("compare", "dose.h5", half, "--region", "left").stderr
        )
        (self.folder / "x.csv").write_text("x_cm,dose_Gy\n-1.5,2\n-1,2\n1,1.5\n3,1\n")
        self.assertEqual(self.verdict("dose.h5", "x.csv", "--region", "left", status=AGREE)["points"], 2)

    def test_an_image_may_hold_an_rbe(self) -> None:
        effective = self.save_image("effective.nii", 1.1 * bump(*centres_mm(CUBE)), CUBE)
        for files in ((effective, self.rt_dose("RD.dcm")), ("RD.dcm", effective)):
            self.assertLess(self.verdict(*files, "--rbe", 1.1, status=AGREE)["difference"]["rms"], 1e-4)
        self.refuses(["compare", effective, effective, "--rbe", 1.1], "--rbe", "--scale")

    def test_a_gamma_map_of_unequal_voxels_is_made_even(self) -> None:
        for name, doses in (("a", "1 1 1"), ("b", "1 0.99 0.97")):
            (self.folder / f"{name}.3ddose").write_text(f"3 1 1\n0 2 3 6\n0 1\n0 1\n{doses}\n")
        reply = self.voxdose("compare", "a.3ddose", "b.3ddose", "--gamma-map", "gamma.nii", status=DISAGREE)
        self.assertIn("unequal", reply.stderr)
        gammas = nibabel.load(self.folder / "gamma.nii").get_fdata().ravel()
        np.testing.assert_allclose(gammas, [0, 0, 0.5, 1.5, 1.5, 1.5], atol=0.006)

    def test_outputs_are_checked_first_and_replace_no_input(self) -> None:
        self.flat_doses()
        (self.folder / "link.nii").symlink_to("plan.nii")
        (self.folder / "link.html").symlink_to("dose.h5")
        command = ["compare", "dose.h5", "plan.nii"]
        for option, name in (
            ("--gamma-map", "plan.nii"),
            ("--gamma-map", "link.nii"),
            ("--report", "link.html"),
        ):
            self.refuses([*command, option, name, "--overwrite"], "an input")
        missing = ["compare", "absent.h5", "plan.nii"]
        self.refuses([*missing, "--gamma-map", "gamma.dcm"], ".nrrd")
        self.refuses([*missing, "--report", "page.pdf"], ".html")
        self.refuses([*missing, "--report", "nowhere/page.html"], "does not exist")
        self.refuses([*missing, "--report", "page.html", "--gamma-map", "gamma.mha"], "absent.h5")
        self.refuses(["compare", "dose.h5", "x.csv", "--gamma-map", "gamma.mha"], "is a scan")
        for option, name in (("--gamma-map", "gamma.nrrd"), ("--report", "page.html")):
            (self.folder / name).write_text("earlier")
            self.refuses([*command, option, name], "--overwrite")
            self.assertIn(name, self.voxdose(*command, option, name, "--overwrite").stdout)
            self.assertNotEqual((self.folder / name).read_bytes(), b"earlier")
