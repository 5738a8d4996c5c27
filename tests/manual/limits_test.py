"""Under a memory cap, input just past each limit in the manual is refused, and a small job runs."""

import gzip
import json
import os
import resource
import unittest

import nibabel
from program import GRID, ROOT, ProgramTest, box, configuration

MEMORY_CAP_BYTES = 500_000_000
SOURCE = configuration()["sources"][0]
BEAM = {key: SOURCE[key] for key in ("particle", "energy")} | {
    "type": "divergent",
    "position_cm": [0, 0, -100],
    "target_cm": [0, 0, 0],
    "field_cm": [2, 2],
}
ALL = box([-9, -9, -9], [9, 9, 9])
RUN = ("run", "plan.json", "-o", "dose.h5")
LIMITS = (ROOT / "docs/reference/limits.md").read_text()


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))


@unittest.skipIf(os.environ.get("VOXDOSE_SANITIZE") == "ON", "the address sanitizer cannot start under a cap")
class Limits(ProgramTest):
    def past(self, row: str, stated: str, said: str, command: tuple = RUN, **changes: object) -> None:
        """The manual's row has the limit as `stated`, and the message as `said`."""
        with self.subTest(row=row, stated=stated):
            self.assertRegex(LIMITS, rf"\n\| {row}[^|]*\|[^\n]*{stated}")
            if changes:
                self.configure(**changes)
            self.assertIn(said, self.voxdose(*command, status=2, preexec_fn=cap_memory).stderr)
            self.assertFalse((self.folder / "dose.h5").exists())

    def test_a_small_matrix_of_many_deposits_runs_under_the_cap(self):
        beam = {"type": "parallel", "particle": "proton", "energy": {"MeV": 100}, "center_cm": [0, 0, 0]}
        beam |= {"direction": [0, 0, 1], "field_cm": [2, 2], "beamlets": [4, 4]}
        grid = {"shape": [40, 40, 80], "voxel_cm": [0.1, 0.1, 0.1], "corner_cm": [-2, -2, 0]}
        self.configure(grid=grid, sources=[beam], physics=None, score={"influence": True})
        reply = self.voxdose(*RUN, "--histories", "3e5", "--threads", 2, preexec_fn=cap_memory)
        self.assertIn("entries in 16 columns", reply.stdout)

    def write(self, name: str, text: str, size: int | None = None) -> str:
        """With a size, the text is followed by blanks and then a hole, which takes no space."""
        with (self.folder / name).open("w") as file:
            file.write(text + " " * 100_000 if size else text)
            file.truncate(size)
        return name

    def empty_nifti(self, shape: tuple) -> str:
        header = nibabel.Nifti1Header()
        header.set_data_shape(shape)
        header.set_data_dtype("int16")
        header.set_sform(nibabel.affines.from_matvec([[1, 0, 0], [0, 1, 0], [0, 0, 1]]), 1)
        header["vox_offset"] = 352
        (self.folder / "ct.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(1000)))
        return "ct.nii.gz"

    def test_the_cap_leaves_room_for_a_run(self) -> None:
        self.configure()
        self.voxdose(*RUN, preexec_fn=cap_memory)

    def test_voxels(self) -> None:
        self.past("Voxels", "16,384", "16384", grid=GRID | {"shape": [16_385, 1, 1]})
        self.past("Voxels", "2e9", "2000000000", grid=GRID | {"shape": [2000, 1000, 1001]})
        self.past("Voxels", "memory", "of memory", grid=GRID | {"shape": [2000, 1000, 1000]})
        self.past("A voxel's side", "1 µm", "0.0001", grid=GRID | {"voxel_cm": [1, 1, 9e-5]})
        self.past("A voxel's side", "100 m", "10000", grid=GRID | {"voxel_cm": [1, 1, 10_001]})
        self.past("Coordinates", "1e5", "100000", grid=GRID | {"corner_cm": [0, 0, -100_001]})

    def test_images(self) -> None:
        egsphant = self.write("a.egsphant", "1\nwater\n0\n2000 1000 1001\n")
        self.past("Voxels", "2e9", "2000000000", grid=None, phantom={"egsphant": egsphant})
        for shape, stated, said in [
            ((16_385, 1, 1), "16,384", "16384"),
            ((2000, 1000, 1001), "2e9", "2000000000"),
            ((1000, 1000, 1000), "memory", "of memory"),
        ]:
            image = self.empty_nifti(shape)
            self.past("Voxels", stated, said, phantom={"ct": image})
            self.past("Voxels", stated, said, regions={"a": {"mask": image}})

    def test_materials_and_shapes(self) -> None:
        materials = {f"m{i}": {"density_g_cm3": 1, "formula": "H2O"} for i in range(256)}
        shapes = [ALL | {"material": name} for name in materials]
        self.past("Materials", "256", "256", materials=materials, phantom={"fill": "water", "shapes": shapes})
        for change, stated, said in [
            ({"density_g_cm3": 50.1}, "50 g", "50"),
            ({"density_g_cm3": 9e-8}, "1e-7", "1e-07"),
            ({"formula": "Md"}, "100", "Md"),
        ]:
            self.past("A material", stated, said, materials={"m": materials["m0"] | change})
        shapes = [ALL | {"material": "air"}] * 10_001
        self.past("Shapes", "10,000", "10000", phantom={"fill": "water", "shapes": shapes})

    def test_regions(self) -> None:
        self.past("Regions", "4,096", "4096", regions={str(i): ALL for i in range(4097)})
        self.past("A region's name", "256", "256", regions={"x" * 257: ALL})
        self.past(
            "Labels", "16,777,216", "16777216", regions={"a": {"mask": "plan.json", "label": 2**24 + 1}}
        )

    def test_sources(self) -> None:
        self.past("Sources", "10,000", "10000", sources=[SOURCE] * 10_001)
        many = {key: value for key, value in SOURCE.items() if key != "position_cm"}
        self.past("Sources", "10,000", "10000", sources=[many | {"positions_cm": [[0, 0, 3]] * 5001}] * 2)
        self.past("Energies", "50 MeV", "50 MeV", sources=[SOURCE | {"energy": {"MeV": 50.1}}])
        self.past("Energies", "1 keV", "0.001", sources=[SOURCE | {"energy": {"MeV": 0.0009}}])
        lines = {"lines_MeV": [1] * 10_001, "weights": [1] * 10_001}
        self.past("Lines or bins", "10,000", "10000", sources=[SOURCE | {"energy": lines}])

    def test_protons_and_matrices(self) -> None:
        protons = SOURCE | {"particle": "proton", "energy": {"MeV": 300.1}}
        self.past("Energies", "300 MeV", "300 MeV", sources=[protons], physics=None)
        field = {"type": "spots", "center_cm": [0, 0, 0], "direction": [0, 0, 1], "file": "spots.csv"}
        self.write("spots.csv", "energy_MeV\n" + "100\n" * 100_001)
        self.past("Spots", "100,000", "100000", sources=[field], physics=None)
        self.write("spots.csv", "energy_MeV\n", 64_000_001)
        self.past("Spots", "64 MB", "64 MB")
        inline = {key: value for key, value in field.items() if key != "file"}
        for key, most in (("x_cm", "1,000"), ("sigma_x_cm", "100"), ("divergence_x_mrad", "200")):
            spot = {"energy_MeV": 100, key: float(most.replace(",", "")) + 1}
            self.past(
                "Spots", most, most.replace(",", ""), sources=[inline | {"spots": [spot]}], physics=None
            )
        for beamlets, stated in (([1001, 1], "1,000"), ([1000, 101], "100,000")):
            keys = {"sources": [BEAM | {"beamlets": beamlets}], "score": {"influence": True}}
            self.past("An influence matrix", stated, stated.replace(",", ""), **keys)

    def test_phase_spaces(self) -> None:
        source = {"type": "phase_space", "position_cm": [0, 0, -100], "target_cm": [0, 0, 0], "file": "a"}
        self.past("Phase spaces", "10,000", "10000", sources=[source | {"file": ["a"] * 10_001}])
        self.write("a.IAEAphsp", "")
        self.write("a.IAEAheader", "$", 1_000_001)
        self.past("Phase spaces", "1 MB", "1 MB", sources=[source])

    def test_normalize(self) -> None:
        self.past("`normalize`", "1e-12", "1e-12", normalize={"histories": 9e-13})
        self.past("`normalize`", "1e30", "1e+30", normalize={"histories": 1.1e30})
        kerma = {"air_kerma_mGy": 1, "at_cm": [0, 0, 0]}
        self.past("`normalize`", "1,000", "1000", normalize=kerma, sources=[SOURCE] * 1001)

    def test_the_weights_of_a_matrix(self) -> None:
        self.voxdose("run", self.configure(score={"influence": True}), "-o", "matrix.h5")
        weights = self.write("weights.txt", "1\n", 20_000_001)
        self.past("Weights", "20 MB", "20 MB", ("apply", "matrix.h5", weights, "-o", "dose.h5"))

    def test_the_tables_of_sources(self) -> None:
        def past(row: str, stated: str, said: str, count: int = 1, **keys: object) -> None:
            self.past(row, stated, said, sources=[BEAM | keys] * count)

        past("A fluence map", "2,048", "2048", fluence_map=[[1] * 2049])
        past("A fluence map", "64 MB", "64 MB", fluence_map={"file": self.write("map.csv", "1", 64_000_001)})
        largest = {"file": self.write("map.csv", ("1," * 2047 + "1\n") * 2048)}
        past("All sources'", "2e7", "20000000", 5, fluence_map=largest)
        arc = {"axis": [0, 1, 0], "center_cm": [0, 0, 0], "to_deg": 360}
        past("A rotation", "1,000 turns", "360000", rotation=arc | {"to_deg": 360_001})
        points = {"angle_deg": list(range(100_001)), "mA": [1] * 100_001}
        past("A bowtie or a modulation", "100,000", "100000", rotation=arc | {"modulation": points})
        file = {"file": self.write("mA.csv", "angle_deg,mA\n", 10_000_001)}
        past("A bowtie or a modulation", "10 MB", "10 MB", rotation=arc | {"modulation": file})
        past("A spectrum", "16 MiB", "16.8 MB", energy={"file": self.write("s.csv", "E_keV,N\n", 2**24 + 1)})
        rows = "energy_keV,photons\n" + "".join(f"{10 + i / 100},1\n" for i in range(100_001))
        past("A spectrum", "100,000 rows", "100000", energy={"file": self.write("s.csv", rows)})

    def test_the_configuration_file(self) -> None:
        text = json.dumps(configuration())
        self.write("plan.json", text, 4_000_001)
        self.past("A configuration", "4 MB", "4 MB")
        self.write("plan.json", "[" * 3_000_000)
        self.past("A configuration", "32 deep", "32 deep")
        self.write("plan.json", json.dumps(dict.fromkeys(map(str, range(4097)), 0)))
        self.past("A configuration", "4,096 keys", "4096 keys")

    def test_other_files(self) -> None:
        self.write("a.3ddose", "1 1 1\n0 1\n0 1\n0 1\n1\n0\n")
        dose = self.write("b.3ddose", "1 1 1\n", 8_000_000_001)
        self.past("`.3ddose`", "8 GB", "larger than the limit", ("compare", "a.3ddose", dose))
        scan = ("compare", "a.3ddose", "scan.csv")
        self.write("scan.csv", "z_cm,dose\n", 4_000_001)
        self.past("A scan", "4 MB", "4 MB", scan)
        self.write("scan.csv", "z_cm,dose\n" + "".join(f"{i},1\n" for i in range(100_001)))
        self.past("A table", "100,000 rows", "100000 rows", scan)
        self.write("scan.csv", "z_cm,dose" + ",other" * 99 + "\n")
        self.past("A table", "100 columns", "100 columns", scan)
        calibration = {"file": self.write("table.txt", "#", 4_000_001)}
        phantom = {"ct": self.empty_nifti((2, 2, 2)), "calibration": calibration}
        self.past("A calibration", "4 MB", "4 MB", phantom=phantom)

    def test_runs(self) -> None:
        most = 2**64 - 1
        self.configure()
        self.past("Histories", "2⁶⁴", str(most), (*RUN, "--histories", most + 1))
        self.past("Histories", "2⁶⁴", "64-bit", (*RUN, "--histories", 2, "--first-history", most - 1))
        for target, stated, said in ((9e-7, "1e-6", "1e-06"), (0.51, "0.5", "0.5")):
            self.past("Stop rules", stated, said, (*RUN, "--target-uncertainty", target))
        self.past("Stop rules", "1e9", "1000000000", (*RUN, "--max-seconds", 1.1e9))
        self.past("Threads", "1,024", "1024", (*RUN, "--threads", 1025))
        self.past("Histories", "2⁶⁴", str(most), run={"histories": 1e20})
