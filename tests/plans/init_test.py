"""From a folder of DICOM files to a configuration."""

import shutil

import numpy as np
import pydicom
from plan_test import PlanTest, static_beam
from program import ProgramTest, read_csv

from synthetic import dicom
from synthetic.dicom import item

SLICES = np.arange(-45, 50, 10.0)


def prism(low, high):
    corners = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return [np.array([(x, y, z) for x, y in corners], float) for z in SLICES]


class Init(PlanTest):
    def setUp(self):
        super().setUp()
        self.study, self.export_folder = dicom.new_study(), self.folder / 'an "export"'
        hu = np.full((10, 16, 16), -1000, np.int16)
        hu[:, 3:13, 3:13] = 0
        hu[:, 14] = 500  # A couch.
        dicom.write_ct(self.export_folder / "CT", self.study, hu, (-75, -75, -45), [10] * 3)
        shapes = {"Body": prism((-50, -50), (50, 50)), "Bolus": prism((-50, -60), (50, -50))}
        dicom.write_structure_set(self.export_folder / "RS.dcm", self.study, shapes)
        file = pydicom.dcmread(self.export_folder / "RS.dcm")
        body, bolus = file.RTROIObservationsSequence
        body.RTROIInterpretedType, bolus.RTROIInterpretedType = "EXTERNAL", "BOLUS"
        bolus.ROIPhysicalPropertiesSequence = [
            item(ROIPhysicalProperty="REL_MASS_DENSITY", ROIPhysicalPropertyValue=1)
        ]
        file.save_as(self.export_folder / "RS.dcm")
        (self.folder / "runs").mkdir()

    def export_plan(self, beam, name="RP.dcm"):
        self.write(beam, study=self.study)
        shutil.move(self.folder / "RP.dcm", self.export_folder / name)

    def mass_g(self):
        self.voxdose("init", self.export_folder.name, "-o", "runs/plan.json", "--overwrite")
        self.voxdose("run", "runs/plan.json", "-o", "dose.h5", "--overwrite", "--histories", 100)
        return self.read("density").sum() * 0.25**3

    def test_the_patient_is_the_outline_with_the_bolus_that_the_beams_use(self):
        self.export_plan(static_beam())
        self.assertAlmostEqual(self.mass_g(), 1000, delta=15)
        beam = static_beam()
        beam.ReferencedBolusSequence = [item(ReferencedROINumber=2)]
        self.export_plan(beam)
        self.assertAlmostEqual(self.mass_g(), 1100, delta=15)
        shutil.rmtree(self.export_folder / "CT")
        self.assertAlmostEqual(self.mass_g(), 1100, delta=15)

    def add_structures(self, **shapes):
        """Each is its type and its contours."""
        path = self.export_folder / "RS.dcm"
        dicom.write_structure_set(path, self.study, {name: each[1] for name, each in shapes.items()})
        file = pydicom.dcmread(path)
        for observation, (role, _) in zip(file.RTROIObservationsSequence, shapes.values(), strict=True):
            observation.RTROIInterpretedType = role
        file.save_as(path)

    def init(self, status=0):
        return self.voxdose("init", self.export_folder, "-o", "plan.json", "--overwrite", status=status)

    def test_the_patient_is_all_that_any_outline_holds(self):
        self.add_structures(
            Left=("EXTERNAL", prism((-50, -50), (-10, 50))),
            Old=("EXTERNAL", prism((-30, -50), (0, 0))),
            Right=("EXTERNAL", prism((20, -50), (50, 50))),
        )
        self.export_plan(static_beam())
        self.assertIn('several outlines, "Left", "Old", "Right"', self.init().stderr)
        self.assertAlmostEqual(self.mass_g(), 400 + 50 + 300, delta=10)
        shutil.rmtree(self.export_folder / "CT")
        self.assertAlmostEqual(self.mass_g(), 400 + 50 + 300, delta=10)

    def test_an_unused_bolus_is_named(self):
        self.export_plan(static_beam())
        self.assertRegex(self.init().stderr, 'boluses are left out.*"Bolus"')

    def test_a_ct_that_ends_too_soon(self):
        def aim(z_mm):
            self.export_plan(static_beam(IsocenterPosition=[0, 0, z_mm]))

        aim(0)
        self.assertNotIn("beyond", self.init().stderr)
        for path in (self.export_folder / "CT").iterdir():
            if pydicom.dcmread(path).ImagePositionPatient[2] > 20:
                path.unlink()
        aim(-20)
        self.assertIn('parts of "Body" lie beyond it', self.init().stderr)
        aim(10)
        self.assertRegex(self.init(status=2).stderr, 'parts of "Body" that lie beyond the CT.*"cropping"')
        (self.export_folder / "RS.dcm").unlink()
        self.assertIn("beams pass beyond its ends", self.init().stderr)
        aim(30)
        self.assertIn("isocentre, at z = 3 cm, lies beyond the CT", self.init(status=2).stderr)

    def test_doses_of_single_beams_are_not_called_the_plans(self):
        self.write(static_beam(), static_beam(2), study=self.study)
        shutil.copy(self.folder / "RP.dcm", self.export_folder)
        for number in (1, 2):
            self.simulate("--histories", 100, **self.keys(beams=[number]))
            dose = pydicom.dcmread(self.export("RD.dcm"))
            dose.Manufacturer = "Planner"
            dose.save_as(self.export_folder / f"RD{number}.dcm")
        self.assertRegex(self.init().stdout, r"(?s)Planned dose +none.*RD1.* of beam 1.*RD2.* of beam 2")

    def test_our_own_export_is_not_the_planned_dose(self):
        self.export_plan(static_beam())
        self.mass_g()
        self.voxdose("export", "dose.h5", "-o", self.export_folder / "RD.dcm")
        self.assertRegex(
            self.voxdose("init", self.export_folder, "-o", "again.json").stdout, "Planned dose +none"
        )

    def test_a_bolus_that_the_plan_does_not_use_is_refused(self):
        self.write(static_beam(), study=self.study)
        phantom = {
            "ct": str(self.export_folder),
            "overrides": {"structure_set": str(self.export_folder / "RS.dcm")},
        }
        self.refuses(
            ["check", self.configure(**self.keys() | {"grid": None, "phantom": phantom})], "without a bolus"
        )

    def test_it_asks_where_the_folder_is_unclear(self):
        command = ["init", self.export_folder, "-o", "plan.json"]
        self.refuses(command, "no RT Plan")
        self.export_plan(static_beam())
        self.export_plan(static_beam(), "boost.dcm")
        self.refuses(command, "several plans", "--plan")
        command += ["--plan", self.export_folder / "boost.dcm"]
        self.refuses([*command, "--machine", "linac.json"], "no such machine")
        self.voxdose(*command)
        self.refuses(command, "--overwrite")
        self.refuses(
            ["init", self.export_folder, "-o", self.export_folder / "RS.dcm", "--overwrite"], ".json"
        )


class SecondCheck(ProgramTest):
    def test_the_example_gives_its_tumour_about_50_gy(self):
        self.follow("how-to/second-check.md", "Try it on a made-up plan")
        tumour = {row["region"]: row for row in read_csv(self.folder / "build/patient/regions.csv")}["Tumour"]
        self.assertAlmostEqual(float(tumour["mean_Gy"]), 50, delta=2)
