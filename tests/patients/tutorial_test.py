"""Runs the commands of the tutorials, and of the how-to guides that use the synthetic patient."""

import json

import h5py
import numpy as np
import pydicom
from program import ProgramTest, grid_of_dicom, read_csv


class Tutorial(ProgramTest):
    def test_the_first_dose_is_2_gy_and_a_lateral_beam_raises_that_of_the_femoral_head(self) -> None:
        self.follow("tutorials/first-dose.md")
        first, lateral = (
            json.loads(self.voxdose("inspect", f"build/first-dose/{name}.h5", "--json").stdout)["regions"]
            for name in ("first-dose", "lateral")
        )
        self.assertAlmostEqual(first["target"]["mean"], 2, delta=0.05)
        self.assertGreater(lateral["left femoral head"]["mean"], 1.3 * first["left femoral head"]["mean"])
        self.assertTrue((self.folder / "build/first-dose/first-dose.html").exists())

    def test_it_goes_from_a_ct_to_a_dvh_and_an_rt_dose(self) -> None:
        self.follow("tutorials/ct-to-dvh.md")
        folder = self.folder / "build/tutorial"

        table = {row["region"]: row for row in read_csv(folder / "regions.csv")}
        self.assertAlmostEqual(float(table["Tumour"]["mean_Gy"]), 60)
        self.assertAlmostEqual(float(table["Tumour"]["volume_cm3"]) / (4 / 3 * np.pi * 1.6**3), 1, delta=0.1)
        self.assertLess(float(table["Cord"]["dose_Gy"]), float(table["Lungs"]["dose_Gy"]))
        tumour = [row for row in read_csv(folder / "dvh.csv") if row["region"] == "Tumour"]
        covered = max(float(row["dose_Gy"]) for row in tumour if float(row["volume_percent"]) >= 95)
        self.assertAlmostEqual(covered, float(table["Tumour"]["D95_Gy"]), delta=0.1)

        dose, ct = pydicom.dcmread(folder / "RD.dcm"), pydicom.dcmread(folder / "CT/CT001.dcm")
        np.testing.assert_allclose(grid_of_dicom(dose), grid_of_dicom(ct))
        # The voxels within 8 mm of the tumour's centre, (64, 0, 0) mm.
        self.assertAlmostEqual(
            dose.pixel_array[16:20, 26:30, 54:58].mean() * dose.DoseGridScaling, 60, delta=2
        )


def centroid_cm(weights: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> list:
    return [
        np.average(axis, weights=weights) for axis in np.broadcast_arrays(x, y[:, None], z[:, None, None])
    ]


class PhaseSpace(ProgramTest):
    def test_three_beams_cross_in_the_tumour_of_an_rt_dose(self) -> None:
        self.follow("how-to/beams.md", "A phase space on a patient's CT")
        file = pydicom.dcmread(self.folder / "build/phase-space/RD.dcm")
        ct = pydicom.dcmread(self.folder / "build/phase-space/CT/CT001.dcm")
        self.assertEqual(file.FrameOfReferenceUID, ct.FrameOfReferenceUID)
        gray = (file.pixel_array * float(file.DoseGridScaling))[15:21].mean(axis=0)
        self.assertAlmostEqual(gray[26:30, 54:58].mean(), 2, delta=0.1)
        # 7 cm in front of the tumour and behind it, and 6 cm to its left and 9 cm to its right.
        front, back, left, right = (
            gray[y - 1 : y + 2, x - 3 : x + 4].mean() for x, y in ((56, 10), (56, 45), (71, 28), (33, 28))
        )
        self.assertAlmostEqual(front / back, 1, delta=0.08)
        self.assertGreater(front, 1.3)
        self.assertTrue(1.4 * right < left < 0.6 * front, (front, left, right))
        self.assertLess(gray[8:14, 25:35].mean(), 0.03)


class Lutetium(ProgramTest):
    def test_the_dose_lies_on_the_activity_and_has_its_energy(self) -> None:
        self.follow("how-to/nuclides.md", "Dose from a Lu-177 SPECT image")
        spect = pydicom.dcmread(self.folder / "build/lutetium/SPECT.dcm")
        bq = spect.pixel_array * spect.RealWorldValueMappingSequence[0].RealWorldValueSlope * 0.48**3
        # The half-life in hours, and the MeV of a decay's electrons and photons (ICRP 107).
        half_life, electrons, photons = 159.5, 0.1479, 0.0351
        decays = bq.sum() * 3600 * half_life / np.log(2) * (1 - 0.5 ** (96 / half_life))
        with h5py.File(self.folder / "build/lutetium/lutetium.h5") as result:
            self.assertAlmostEqual(result.attrs["histories_delivered"] / decays, 1, delta=1e-3)
            mev = result["dose"][()] * result["density"][()] * 0.4**3 / 1.602176634e-10
            found_cm = centroid_cm(mev, *(result[axis][()] for axis in "xyz"))
        # Nearly all of the electrons' energy stays, and a part of the photons'.
        self.assertTrue(0.98 * electrons < mev.sum() < electrons + 0.5 * photons, mev.sum())
        origin = np.array(spect.DetectorInformationSequence[0].ImagePositionPatient) / 10
        axes = (
            at + step * np.arange(n)
            for at, step, n in zip(origin, (0.48, 0.48, -0.48), bq.shape[::-1], strict=True)
        )
        np.testing.assert_allclose(found_cm, centroid_cm(bq, *axes), atol=0.08)
