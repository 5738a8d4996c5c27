"""The sources "plan" and "linac", against IEC 61217 and against each other."""

import json

import h5py
import numpy as np
import pydicom
from program import ProgramTest, box, centres_mm
from scipy.spatial.transform import Rotation

from synthetic import dicom, plan
from synthetic.dicom import item
from synthetic.plan import control_point, positions

CUBE = {"shape": [40, 40, 40], "voxel_cm": [0.5, 0.5, 0.5], "corner_cm": [-10, -10, -10]}
SQUARE = {"x": [-20, 20], "y": [-20, 20]}
# The room's x, y and z in the patient's coordinates: DICOM PS3.3 C.7.3.1.1.2.
ROOMS = {
    "HFS": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "HFP": [[-1, 0, 0], [0, 0, 1], [0, 1, 0]],
    "FFS": [[-1, 0, 0], [0, 0, -1], [0, -1, 0]],
    "FFDL": [[0, 1, 0], [0, 0, -1], [-1, 0, 0]],
}


def static_beam(number=1, devices=SQUARE, **first):
    return plan.beam(number, [control_point(0, positions(**devices), **first), control_point(1)])


class PlanTest(ProgramTest):
    def write(self, *beams, groups=None, position="HFS", study=None):
        groups = groups or [plan.fraction_group(1, 1, {int(beam.BeamNumber): 100 for beam in beams})]
        plan.write_plan(self.folder / "RP.dcm", study or dicom.new_study(), beams, groups, position)

    def keys(self, **source):
        source = {"type": "plan", "file": "RP.dcm", "machine": "varian-millennium"} | source
        return {"grid": CUBE, "sources": [source]}

    def gray(self):
        with h5py.File(self.folder / "dose.h5") as result:
            return result["dose"][()] * result.attrs["histories_delivered"]


class Geometry(PlanTest):
    def in_head(self, position, gantry, collimator, couch):
        """The head's x and y of each voxel, projected to the isocentre, in mm."""
        turn = Rotation.from_euler("zyz", [collimator, gantry, -couch], degrees=True)
        x, y, up = np.tensordot(turn.as_matrix().T @ ROOMS[position], centres_mm(CUBE), 1)
        return x * 1000 / (1000 - up), y * 1000 / (1000 - up)

    def test_an_asymmetric_field_lands_where_iec_61217_puts_it(self):
        for position, angles in zip(
            ROOMS, [(0, 90, 0), (40, 20, 300), (250, 135, 45), (120, 330, 90)], strict=True
        ):
            with self.subTest(position):
                names = ("GantryAngle", "BeamLimitingDeviceAngle", "PatientSupportAngle")
                beam = static_beam(
                    devices={"x": [10, 50], "y": [-60, -40]}, **dict(zip(names, angles, strict=True))
                )
                self.write(beam, position=position)
                self.simulate(**self.keys())
                dose = self.gray()
                field = np.where(dose > 0.1 * dose.max(), dose, 0) * (
                    np.linalg.norm(centres_mm(CUBE), axis=0) < 95
                )
                centre = [np.average(axis, weights=field) for axis in self.in_head(position, *angles)]
                np.testing.assert_allclose(centre, [30, -50], atol=1.5)

    def test_a_picket_fence_has_its_pickets_in_their_rows(self):
        def picket(x):
            # Only the pairs from y = 0 up open.
            return positions(leaves=[90] * 30 + [x - 5] * 30 + [90] * 30 + [x + 5] * 30)

        points = [control_point(0, positions([-70, 70], [-50, 50]) + picket(-40), BeamLimitingDeviceAngle=90)]
        points += [control_point(2), control_point(2, picket(20)), control_point(8)]
        self.write(plan.beam(1, points))
        self.simulate("--histories", 1e5, **self.keys())
        x, y = self.in_head("HFS", 0, 90, 0)
        dose = self.gray()

        def mean(at_x, at_y):
            return dose[(abs(x - at_x) < 10) & (abs(y - at_y) < 15)].mean()

        leakage = mean(-10, -25)
        self.assertAlmostEqual((mean(20, 25) - leakage) / (mean(-40, 25) - leakage), 3, delta=0.45)
        self.assertLess(max(leakage, mean(-10, 25), mean(20, -25)), 0.2 * mean(20, 25))

    def test_an_arc_passes_the_top_or_the_bottom_as_its_direction_says(self):
        for direction, text, sign in (("CW", "300 up to 60", -1), ("CC", "300 down to 60", 1)):
            start = control_point(0, positions(**SQUARE), GantryAngle=300, GantryRotationDirection=direction)
            self.write(plan.beam(1, [start, control_point(1, GantryAngle=60)]))
            self.simulate(**self.keys())
            self.assertIn(text, self.voxdose("check", "plan.json").stdout)
            self.assertGreater(sign * np.average(centres_mm(CUBE)[1], weights=self.gray()), 2)


class Course(PlanTest):
    def setUp(self):
        super().setUp()
        setup = static_beam(3)
        setup.TreatmentDeliveryType = "SETUP"
        unflattened = static_beam(2, NominalBeamEnergy=10, GantryAngle=90)
        unflattened.PrimaryFluenceModeSequence = [item(FluenceMode="NON_STANDARD", FluenceModeID="FFF")]
        groups = [plan.fraction_group(1, 20, {1: 100, 2: 50}), plan.fraction_group(2, 5, {1: 40})]
        groups.append(plan.fraction_group(3, 0, {1: 70}))
        self.write(static_beam(), unflattened, setup, groups=groups)

    def linac(self, beam, units, gantry):
        keys = {"type": "linac", "machine": "varian-millennium", "beam": beam, "monitor_units": units}
        return keys | {
            "field_cm": [4, 4],
            "isocenter_cm": [0, 0, 0],
            "gantry_deg": gantry,
            "patient_position": "HFS",
        }

    def test_a_plan_is_its_beams_times_their_fractions(self):
        notes = self.simulate(**self.keys()).stderr
        self.assertIn('left out: 3 "Field 3"', notes)
        self.assertIn("varian-millennium 10FFF is a generic beam", notes)
        self.assertTrue(self.inspect()["generic_machine"])
        whole = self.gray()
        self.simulate(grid=CUBE, sources=[self.linac("6X", 2200, 0), self.linac("10fff", 1000, 90)])
        np.testing.assert_allclose(whole, self.gray(), rtol=1e-6)

    def test_a_generic_machine_gives_a_centigray_per_unit_at_dmax(self):
        tank = {"shape": [15, 25, 15], "voxel_cm": [2, 1, 2], "corner_cm": [-15, 0, -15]}
        for machine in ("elekta-agility", "varian-hd120"):
            source = self.linac("6X", 100, 0) | {"machine": machine, "field_cm": 10}
            self.simulate(
                grid=tank, sources=[source], physics=None, regions={"a": box([-3, 1, -3], [3, 2, 3])}
            )
            region = self.inspect()["regions"]["a"]
            self.assertAlmostEqual(region["dose"], 1, delta=0.015 + 3 * region["uncertainty"])

    def test_closed_leaves_pass_the_stated_share_of_the_dose_in_water(self):
        machine = {"base": "varian-millennium", "beams": {"6X": {"leaf_transmission": 0.016}}}
        tank = {"shape": [10, 10, 10], "voxel_cm": [2, 2, 2], "corner_cm": [-10, -8, -10]}
        doses = []
        for leaves in ([8, 8], [-9, 9]):
            source = self.linac("6X", 100, 0) | {
                "machine": machine,
                "field_cm": 10,
                "leaves_cm": [leaves] * 60,
            }
            self.simulate(
                "--histories", 6e5, grid=tank, sources=[source], regions={"a": box([-2, -4, -2], [2, 2, 2])}
            )
            doses.append(self.inspect()["regions"]["a"]["dose"])
        self.assertAlmostEqual(doses[0] / doses[1], 0.016, delta=0.0009)

    def test_the_rt_dose_names_the_plan_and_its_beams(self):
        uid = pydicom.dcmread(self.folder / "RP.dcm").SOPInstanceUID
        for source, kind in (
            ({}, "PLAN"),
            ({"beams": ["Field 2"]}, "BEAM"),
            ({"beams": [2], "fractions": 1}, "BEAM_SESSION"),
        ):
            self.simulate(**self.keys(**source))
            dose = pydicom.dcmread(self.export("RD.dcm"))
            (linked,) = dose.ReferencedRTPlanSequence
            self.assertEqual((dose.DoseSummationType, linked.ReferencedSOPInstanceUID), (kind, uid))
            self.assertIn("generic", dose.DoseComment)
            self.assertAlmostEqual(dose.pixel_array.max() * dose.DoseGridScaling / self.gray().max(), 1, 3)
        self.assertEqual(
            linked.ReferencedFractionGroupSequence[0].ReferencedBeamSequence[0].ReferencedBeamNumber, 2
        )
        self.refuses(
            ["export", "dose.h5", "-o", "x.dcm", "--plan", "RP.dcm", "--dose-of", "plan"], "one fraction"
        )
        self.simulate(**self.keys(fractions=3))
        self.assertIn("linked to no plan", self.voxdose("export", "dose.h5", "-o", "x.dcm").stderr)

    def test_compare_tells_the_doses_of_other_plans_and_beams(self):
        def run(name, **source):
            self.simulate("--histories", 300, **self.keys(**source))
            self.export(f"{name}.dcm")
            (self.folder / "dose.h5").rename(self.folder / f"{name}.h5")

        self.write(static_beam(), static_beam(2), groups=[plan.fraction_group(1, 5, {1: 100, 2: 100})])
        run("all")
        run("first", beams=[1])
        run("second", beams=[2])
        run("once", fractions=1)
        self.refuses(["compare", "first.h5", "second.dcm"], "of beam 1, and second.dcm that of beam 2")
        self.refuses(["compare", "all.h5", "first.dcm"], "all beams", "--scale")
        self.refuses(["compare", "all.dcm", "first.h5"], "all beams")
        self.refuses(["compare", "once.h5", "all.dcm"], "one fraction")
        for name in ("all", "first", "once"):
            self.assertNotIn("is the dose of", self.voxdose("compare", f"{name}.h5", f"{name}.dcm").stderr)
        self.assertIn("that of beam 2", self.voxdose("compare", "first.dcm", "second.dcm").stderr)
        self.assertIn(
            "that of beam 2", self.voxdose("compare", "first.h5", "second.dcm", "--scale", 1).stderr
        )
        other = pydicom.dcmread(self.folder / "all.dcm")
        other.ReferencedRTPlanSequence[0].ReferencedSOPInstanceUID = "1.2.3"
        other.save_as(self.folder / "other.dcm")
        self.refuses(["compare", "all.h5", "other.dcm"], "another, 1.2.3")
        self.voxdose("export", "all.h5", "-o", "unlinked.dcm", "--scale", 1)
        self.assertNotIn("is the dose of", self.voxdose("compare", "all.h5", "unlinked.dcm").stderr)

        # The dose of a plan's only beam is that of the plan.
        self.write(static_beam(), groups=[plan.fraction_group(1, 5, {1: 100})])
        run("only")
        of_beam = pydicom.dcmread(self.folder / "first.dcm")
        uid = pydicom.dcmread(self.folder / "RP.dcm").SOPInstanceUID
        of_beam.ReferencedRTPlanSequence[0].ReferencedSOPInstanceUID = uid
        of_beam.save_as(self.folder / "of_beam.dcm")
        compared = self.voxdose("compare", "only.h5", "of_beam.dcm", "--assume-aligned")
        self.assertNotIn("is the dose of", compared.stderr)

    def test_control_points_are_columns_that_add_up_to_the_plan(self):
        points = [
            control_point(0, positions(**SQUARE)),
            control_point(1),
            control_point(1, positions(x=[0, 60])),
        ]
        self.write(plan.beam(1, [*points, control_point(4)]))
        regions = {"a": box([-2, -5, -2], [0, 5, 2]), "b": box([2, -5, -2], [6, 5, 2])}
        self.simulate(**self.keys(), regions=regions)
        whole = self.inspect()["regions"]
        self.simulate(
            "--seed", 2, **self.keys(columns="control_points"), regions=regions, score={"influence": True}
        )
        delivered = self.read("influence/delivered")
        self.assertEqual(len(delivered), 2)
        np.savetxt(self.folder / "weights.txt", delivered)
        self.voxdose("apply", "dose.h5", "weights.txt", "-o", "sum.h5")
        for name, region in json.loads(self.voxdose("inspect", "sum.h5", "--json").stdout)["regions"].items():
            self.assertAlmostEqual(region["dose"], whole[name]["dose"], delta=6 * region["uncertainty"])


class Refusals(PlanTest):
    def refuses_plan(self, *parts, source=None, **changes):
        self.refuses(["check", self.configure(**self.keys(**source or {}) | changes)], *parts)

    def test_what_is_not_modelled_is_refused_by_name(self):
        for attributes, part in (
            ({"NumberOfWedges": 1}, "a wedge"),
            ({"BlockSequence": [item(BlockNumber=1)]}, "a block"),
            ({"NumberOfCompensators": 1}, "a compensator"),
            ({"ApplicatorSequence": [item(ApplicatorID="A")]}, "an applicator"),
            ({"RadiationType": "ELECTRON"}, '"ELECTRON"'),
            ({"ManufacturerModelName": "CyberKnife M6"}, "a robot"),
            ({"PrimaryDosimeterUnit": "MINUTE"}, "MINUTE"),
            ({"SourceAxisDistance": 800}, "80 cm"),
            ({"ReferencedBolusSequence": [item(ReferencedROINumber=4)]}, "bolus"),
            ({"TreatmentMachineName": "Other"}, "machine is not that of beam 1"),
        ):
            with self.subTest(part):
                odd = static_beam(2)
                odd.update(item(**attributes))
                self.write(static_beam(), odd)
                self.refuses_plan('beam 2 "Field 2"', part)
                self.voxdose("check", self.configure(**self.keys(beams=[1])))

    def test_control_points_that_cannot_be_delivered(self):
        for attributes, part in (
            ({"TableTopPitchAngle": 2.0}, "Pitch"),
            ({"TableTopEccentricAngle": 10}, "Eccentric"),
            ({"NominalBeamEnergy": 10}, "changes during"),
            ({"IsocenterPosition": [0, 0, 5]}, "changes during"),
            ({"GantryAngle": 20}, "neither CW nor CC"),
            ({"BeamLimitingDevicePositionSequence": positions(x=[20, -20])}, "overlap"),
        ):
            with self.subTest(part):
                self.write(
                    plan.beam(1, [control_point(0, positions(**SQUARE)), control_point(1, **attributes)])
                )
                self.refuses_plan(part)

    def test_a_gantry_goes_the_long_way_only_where_the_plan_means_it(self):
        def write_arc(*angles, kind="DYNAMIC"):
            points = [control_point(i, GantryAngle=angle) for i, angle in enumerate(angles)]
            points[0].update(control_point(0, positions(**SQUARE), GantryRotationDirection="CW"))
            beam = plan.beam(1, points)
            beam.BeamType = kind
            self.write(beam)

        for angles, way in (
            ((40, 40), 360),
            ((30, 20), 350),
            ((10, 20, 19.99, 30), 20.02),
            ((0, 180, 0), 360),
        ):
            write_arc(*angles)
            self.assertIn(f"({way} degrees", self.voxdose("check", self.configure(**self.keys())).stdout)
        write_arc(40, 40, kind="STATIC")
        self.refuses_plan("whole turn")
        write_arc(30, 28, 26)
        self.refuses_plan("against its direction")

    def test_a_plan_must_fit_the_machine_and_the_ct(self):
        self.write(static_beam(devices=SQUARE | {"leaves": [-10] * 60 + [10] * 60}))
        for machine in ("elekta-agility", "varian-hd120"):
            self.refuses_plan("60 pairs", machine, source={"machine": machine})
        self.refuses_plan("no such machine", source={"machine": "linac.json"})
        self.refuses_plan("already give the dose", normalize={"histories": 1})
        self.refuses_plan("/phantom/outside", phantom={"fill": "water", "outside": "air"})
        dicom.write_ct(
            self.folder / "CT", dicom.new_study(), np.zeros((3, 4, 4), np.int16), (0, 0, 0), [5] * 3
        )
        self.refuses_plan("frame of reference", phantom={"ct": "CT"}, grid=None)
        self.write(static_beam(NominalBeamEnergy=4))
        self.refuses_plan('no beam "4X"')
        self.write(static_beam(), groups=[plan.fraction_group(1, 1, {1: ""})])
        self.refuses_plan("no monitor units")

    def test_a_field_of_jaws_needs_a_machine_with_them(self):
        self.write(static_beam())
        self.refuses(["check", self.configure(**self.keys(machine="elekta-agility"))], "has no x jaws")

    def test_a_beam_that_seems_unflattened_must_say_so(self):
        named, fast, stated = static_beam(), static_beam(DoseRateSet=1400), static_beam(2, DoseRateSet=600)
        named.BeamName = "6FFF"
        stated.PrimaryFluenceModeSequence = [item(FluenceMode="STANDARD")]
        for beam, sign in ((named, '"6FFF"'), (fast, "1400 MU/min")):
            self.write(beam, stated)
            self.refuses(["check", self.configure(**self.keys())], sign, "flattening_filter")
            for has_filter in (True, False):
                notes = self.voxdose(
                    "check", self.configure(**self.keys(flattening_filter=has_filter))
                ).stderr
                self.assertIn("6X is a generic", notes)
                self.assertEqual("6FFF is a generic" in notes, not has_filter)

    def test_a_machine_takes_what_it_does_not_say_from_its_base(self):
        self.write(static_beam())
        self.simulate(**self.keys())
        generic = self.gray()
        (self.folder / "a.json").write_text(
            '{"base": "varian-millennium", "beams": {"6x": {"output_MeV_cm2": 1e9}}}'
        )
        self.simulate(**self.keys(machine={"base": "a.json"}))
        ratio = self.gray().sum() / generic.sum()
        self.assertTrue(0.3 < ratio < 0.5)
        np.testing.assert_allclose(self.gray(), ratio * generic, rtol=1e-6)
        for beams, part in (
            ({"6X": {"leaf_transmission": 1.5}}, "out of range"),
            ({"8X": {}}, "is missing"),
            ({"6X": {"scans": []}}, "commission"),
        ):
            self.refuses_plan(part, source={"machine": {"base": "varian-millennium", "beams": beams}})
        (self.folder / "a.json").write_text('{"base": "a.json"}')
        self.refuses_plan("itself", source={"machine": "a.json"})


class Collimated(PlanTest):
    def test_jaws_and_leaves_cut_a_phase_space(self):
        count = 40_000
        x, y = np.random.default_rng(1).uniform(-0.08, 0.08, (2, count))
        size, ones = np.sqrt(1 + x * x + y * y), np.ones(count)
        header = (
            b"MODE0" + np.array([count, count], "<i4").tobytes() + np.array([2, 0, count], "<f4").tobytes()
        )
        records = np.column_stack([0 * ones, -2 * ones, 25 * x, 25 * y, x / size, y / size, ones])
        (self.folder / "a.egsphsp1").write_bytes(header + bytes(3) + records.astype("<f4").tobytes())
        source = {
            "type": "phase_space",
            "file": "a.egsphsp1",
            "plane_cm": 25,
            "isocenter_cm": [0, 0, 0],
            "patient_position": "HFS",
        }
        source |= {
            "machine": "varian-millennium",
            "beam": "6X",
            "jaws_cm": [1, 7, -6, -2],
            "leaves_cm": [[0, 5]] * 60,
        }
        self.simulate("--histories", count, grid=CUBE, sources=[source])
        dose = self.read("dose").sum(axis=1)
        z, x = np.nonzero(dose > 0.3 * dose.max())
        np.testing.assert_allclose(
            np.array([x.min(), x.max() + 1, z.min(), z.max() + 1]) / 2 - 10, [1, 5, -6, -2], atol=0.5
        )
        self.refuses(
            ["check", self.configure(grid=CUBE, sources=[source | {"plane_cm": 60}])], "between the target"
        )
