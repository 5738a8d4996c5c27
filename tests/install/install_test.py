"""The installed program and the packages, used from a folder of their own with an empty environment."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from program import PROGRAM, ROOT, ProgramTest

BUILD = PROGRAM.parent
CMAKE = Path(os.environ.get("CMAKE_PROGRAM") or shutil.which("cmake"))
HAS_MPI = (BUILD / "voxdose-mpi.so").exists()


class InstallTest(ProgramTest):
    def call(self, *command: object, status: int = 0, **options: object) -> str:
        reply = subprocess.run(
            [*map(str, command)], cwd=self.folder, capture_output=True, text=True, check=False, **options
        )
        self.assertEqual(reply.returncode, status, reply.stdout + reply.stderr)
        return reply.stdout + reply.stderr

    def assert_gives_the_builds_dose(self, prefix: Path) -> None:
        example = prefix / "share/voxdose/configs/arm-100kv.json"
        command = ["run", example, "-o", "dose.h5", "--overwrite", "--histories", 2000, "--device", "cpu"]
        self.voxdose(*command)
        built = self.read("dose")
        (self.folder / "dose.h5").unlink()
        self.call(prefix / "bin/voxdose", *command, env={})
        self.assertTrue(built.any())
        np.testing.assert_array_equal(self.read("dose"), built)


class Installed(InstallTest):
    def setUp(self) -> None:
        super().setUp()
        self.call(CMAKE, "--install", BUILD, "--prefix", self.folder / "first")
        self.prefix = (self.folder / "first").rename(self.folder.resolve() / "moved here")
        self.program = self.prefix / "bin/voxdose"

    def test_it_runs_and_reports_with_no_checkout_or_toolkit(self) -> None:
        self.assert_gives_the_builds_dose(self.prefix)
        self.call(self.program, "report", "dose.h5", "-o", "dose.html", env={})
        self.assertIn(f"{self.prefix}/share/voxdose", self.call(self.program, "--help", env={}))
        self.assertNotRegex(
            self.call("ldd", self.program), f"not found|libcuda|libmpi|{re.escape(str(BUILD))}"
        )
        if HAS_MPI:
            self.assertTrue((self.prefix / "lib/voxdose/voxdose-mpi.so").exists())

    def test_the_example_builds_against_the_library(self) -> None:
        if os.environ.get("VOXDOSE_SANITIZE") == "ON":
            self.skipTest("the example is not built with the sanitizers")
        project = shutil.copytree(self.prefix / "share/voxdose/examples/cpp", self.folder / "project")
        (project / "job.cpp").write_text(
            "#include <voxdose/io.h>\n"
            "int main(int, char** words) {\n"
            "  voxdose::Job(voxdose::read_configuration(words[1]))\n"
            '      .run({.histories = 2000, .device = voxdose::DeviceRequest::kCpu, .output = "job.h5"});\n'
            "}\n"
        )
        with (project / "CMakeLists.txt").open("a") as file:
            file.write("add_executable(job job.cpp)\ntarget_link_libraries(job PRIVATE voxdose::io)\n")
        self.call(CMAKE, "-S", project, "-B", "built", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call(CMAKE, "--build", "built")

        small, large = map(float, re.findall(r"cm: (\S+) \+-", self.call("built/water_tank", "4e5")))
        # The same photons spread over four times the area, which adds a tenth of scatter.
        self.assertAlmostEqual(small / large, 4 / 1.1, delta=0.35)
        self.assertNotRegex(self.call("ldd", "built/water_tank"), "hdf5|dcm")
        self.call("built/job", self.prefix / "share/voxdose/configs/arm-100kv.json")
        self.assert_gives_the_builds_dose(self.prefix)
        built = self.read("dose")
        (self.folder / "job.h5").replace(self.folder / "dose.h5")
        np.testing.assert_array_equal(self.read("dose"), built)

    def test_the_manual_is_whole(self) -> None:
        shared = self.prefix / "share/voxdose"
        pages = list(shared.rglob("*.md"))
        self.assertGreater(len(pages), len(list((ROOT / "docs").rglob("*.md"))))
        links = [
            (page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
        ]
        self.assertEqual([(page.name, link) for page, link in links if not (page.parent / link).exists()], [])
        terms = (self.prefix / "share/doc/voxdose/copyright").read_text()
        for source in ("LICENSE", "data/README.md"):
            self.assertIn((ROOT / source).read_text(), terms)


class Missing(InstallTest):
    def test_a_build_names_every_package_that_it_lacks(self) -> None:
        hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "HDF5")]
        said = self.call(CMAKE, "-S", ROOT, "-B", "built", "-DVOXDOSE_CUDA=OFF", *hidden, status=1)
        self.assertIn("sudo apt-get install libcli11-dev libhdf5-dev\n", said)


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "needs dpkg-dev")
class Packages(InstallTest):
    def test_each_runs_and_the_deb_names_its_libraries(self) -> None:
        quick = "CPACK_DEBIAN_COMPRESSION_TYPE=gzip"
        self.call(
            CMAKE.parent / "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder, "-D", quick
        )
        (tarball,), (deb,) = self.folder.glob("*.tar.gz"), self.folder.glob("*.deb")
        self.call("tar", "-xzf", tarball)
        self.assert_gives_the_builds_dose(self.folder / tarball.name.removesuffix(".tar.gz"))
        self.call("dpkg-deb", "--extract", deb, "root")
        self.assert_gives_the_builds_dose(self.folder / "root/usr")

        depends = self.call("dpkg-deb", "--field", deb, "Depends")
        for library in ("libc6", "libfmt", "libgomp", "libhdf5", "libnifti", "libstdc++", "libteem"):
            self.assertIn(library, depends)
        self.assertNotRegex(depends, "mpi|cuda|nvidia|-dev")
        self.assertEqual("openmpi" in self.call("dpkg-deb", "--field", deb, "Suggests"), HAS_MPI)
