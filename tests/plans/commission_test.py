"""`commission` on a clinic's files. The doses that it fits are those of measured and published beams."""

import json
import os
import tarfile
import unittest
from pathlib import Path

from program import ROOT, ProgramTest

PLANS = Path(os.environ.get("VOXDOSE_SHARED", ROOT.parent / "shared")) / "plans"
CALIBRATION = {"gray_per_mu": 0.00812, "ssd_cm": 90, "depth_cm": 10, "field_cm": 10}
COMMAND = ["commission", "data.json", "-o", "linac.json", "--overwrite"]
DEPTH_DOSE = {1.5: 100, 5: 86.6, 10: 66.8, 20: 38.4}


def mcc(**changes):
    keys = {
        "MODALITY": "X",
        "ENERGY": 6,
        "SSD": 1000,
        "FIELD_INPLANE": 100,
        "FIELD_CROSSPLANE": 100,
    } | changes
    header = "".join(f"{key}={value}\n" for key, value in keys.items())
    rows = "".join(f"{10 * cm} {dose}\n" for cm, dose in DEPTH_DOSE.items())
    return f"BEGIN_SCAN 1\n{header}SCAN_CURVETYPE=PDD\nBEGIN_DATA\n{rows}END_DATA\nEND_SCAN 1\n"


class CommissionTest(ProgramTest):
    def write(self, beam, name="6X", base="elekta-agility"):
        (self.folder / "data.json").write_text(json.dumps({"base": base, "beams": {name: beam}}))

    def machine(self):
        lines = (self.folder / "linac.json").read_text().splitlines()
        return json.loads("".join(line.split("//")[0] for line in lines))


class BadBeamData(CommissionTest):
    def test_scans_of_another_beam_are_refused(self):
        self.write({"scans": ["a.mcc"]})
        for change, part in (
            ({"MODALITY": "EL"}, "not of photons"),
            ({"ENERGY": 15}, "15 MV"),
            ({"FILTER": "FFF"}, "unflattened"),
            ({"WEDGE_ANGLE": 60}, "wedged"),
            ({"MEAS_MEDIUM": "AIR"}, "medium"),
            ({"BLOCK": 1}, "blocked"),
            ({"GANTRY": 45}, "oblique"),
            ({"SSD": 100}, "ssd_cm"),
            ({"COLL_ANGLE": 45}, "collimator angle"),
            ({"SSD": 900, "REF_FIELD_DEFINED": "WATER_SURFACE"}, "10 cm or 11.1 cm"),
        ):
            (self.folder / "a.mcc").write_text(mcc(**change))
            self.refuses(COMMAND, "a.mcc", part)

    def test_mistakes_are_named_before_any_transport(self):
        (self.folder / "a.csv").write_text("x_mm,dose\n-10,1\n10,1\n")
        for beam, part in (
            ({"scans": ["a.csv"]}, "field_cm"),
            ({"scans": [{"file": "a.csv", "field_cm": 10, "ssd_cm": 90}]}, "depth_cm"),
            ({"calibration": CALIBRATION | {"gray_per_mu": 0.812}}, "out of range"),
            (
                {"output_factors": {"ssd_cm": 90, "depth_cm": 10, "field_cm": [5, 10], "values": [1]}},
                "1 item",
            ),
            ({"leaf_transmission": 1.5}, "out of range"),
        ):
            self.write(beam)
            self.refuses(COMMAND, part)
        self.write({}, name="low")
        self.refuses(COMMAND, '"6X"')
        self.write({})
        self.refuses(["commission", "data.json", "-o", "data.json", "--overwrite"], "an input")


class Commission(CommissionTest):
    def test_a_depth_dose_gives_one_machine_in_every_format(self):
        points = "".join(
            f"<+000.0 +000.0 {10 * cm:+06.1f} {dose:+06.1f}>\r\n" for cm, dose in DEPTH_DOSE.items()
        )
        files = {
            "a.mcc": (mcc(), {}),
            "a.asc": (
                f"$NUMS 1\r\n$STOM\r\n%TYPE OPD\r\n%FLSZ 100*100\r\n%SSD 1000\r\n{points}$ENOM\r\n",
                {},
            ),
            "a.csv": (
                "Linac 2\n\nDepth (cm);PDD\n"
                + "".join(f"{cm};{dose}\n".replace(".", ",") for cm, dose in DEPTH_DOSE.items()),
                {"field_cm": 10, "ssd_cm": 100},
            ),
            "a.txt": (
                "mm\t100\n" + "".join(f"{10 * cm}\t{dose}\n" for cm, dose in DEPTH_DOSE.items()),
                {"table": "depth_doses", "unit": "mm", "ssd_cm": 100},
            ),
        }
        machines = []
        for name, (text, keys) in files.items():
            (self.folder / name).write_text(text)
            self.write({"scans": [{"file": name} | keys], "calibration": CALIBRATION, "leaf_gap_cm": 0.03})
            summary = self.voxdose(*COMMAND, "--histories", 3000, "--device", "cpu").stdout
            machines.append(self.machine())
            self.assertEqual(machines[-1], machines[0], name)
        self.assertRegex(summary, r"(?s)not fixed.*focal spot.*leaf_transmission")
        (beam,) = machines[0]["beams"].values()
        self.assertEqual((beam["leaf_gap_cm"], beam["generic"]), (0.03, False))

    def test_a_field_at_the_surface_is_projected_and_an_offset_is_named(self):
        header = {"FIELD_INPLANE": 98, "FIELD_CROSSPLANE": 98, "SCAN_OFFAXIS_INPLANE": 20}
        (self.folder / "a.mcc").write_text(mcc(SSD=980, REF_FIELD_DEFINED="WATER_SURFACE", **header))
        self.write({"scans": [{"file": "a.mcc", "field_at": "surface"}]})
        summary = self.voxdose(*COMMAND, "--histories", 3000, "--device", "cpu").stdout
        self.assertIn("a depth dose, 2 cm off the axis (field 10 x 10 cm", summary)

    def test_data_that_no_such_beam_can_have_gives_no_machine(self):
        (self.folder / "a.mcc").write_text(mcc(ENERGY=""))
        quick = [*COMMAND, "--histories", 3000, "--device", "cpu"]
        self.write({"scans": ["a.mcc"]}, name="15X")
        self.refuses(quick, "TPR20/10", "No machine")
        self.write({"calibration": CALIBRATION | {"gray_per_mu": 0.01, "ssd_cm": 100, "depth_cm": 15}})
        self.refuses(quick, "cGy/MU at dmax")
        self.write({"scans": [{"file": "a.mcc", "ssd_cm": 85}]})
        self.assertIn("Check their SSD", self.voxdose(*quick).stderr)

    @unittest.skipUnless(PLANS.is_dir(), f"there is no {PLANS}")
    def test_the_agility_predicts_what_was_left_out_of_its_fit(self):
        with tarfile.open(PLANS / "scans/elekta_agility_6mv.tar.xz") as archive:
            archive.extractall(self.folder)
        factors = {
            "ssd_cm": 90,
            "depth_cm": 10,
            "field_cm": [4, 10, 20, 40],
            "values": [0.877, 1, 1.098, 1.170],
        }
        # The built-in Agility has seen all of this data, so the fit starts from a Varian's beam.
        lines = (ROOT / "data/machines/varian-millennium.json").read_text().splitlines()
        start = json.loads("".join(line.split("//")[0] for line in lines))["beams"]["6X"]
        start |= {"backscatter": 0, "leaf_transmission": 0.004, "leaf_gap_cm": 0}
        beam = {
            "scans": ["elekta_agility_6mv/06MV_10x10.mcc"],
            "output_factors": factors,
            "calibration": CALIBRATION,
        }
        self.write(beam, base={"base": "elekta-agility", "beams": {"6X": start}})
        summary = self.voxdose(*COMMAND, "--histories", 1e5).stdout
        self.assertEqual(summary.count("100.00% within 2%/1mm"), 8)

        source = {"type": "linac", "machine": "linac.json", "beam": "6X", "monitor_units": 100, "field_cm": 5}
        source |= {"isocenter_cm": [0, 0, 0], "patient_position": "HFS"}
        tank = {"shape": [15, 15, 15], "voxel_cm": [2, 2, 2], "corner_cm": [-15, -10, -15]}
        column = {"type": "box", "min_cm": [-1, -2, -1], "max_cm": [1, 2, 1]}
        self.simulate(
            "--histories",
            4e5,
            "--threads",
            0,
            grid=tank,
            sources=[source],
            physics=None,
            regions={"a": column},
        )
        summary = self.inspect()
        self.assertFalse(summary["generic_machine"])
        region = summary["regions"]["a"]
        self.assertAlmostEqual(region["dose"], 0.812 * 0.906, delta=0.011 + 2 * region["uncertainty"])
