"""The package as a guest in an interpreter."""

import ast
import contextlib
import io
import itertools
import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from package import BEAM, PackageTest
from program import configuration

import voxdose

ENDLESS = 1e15


class Manners(PackageTest):
    def test_ctrl_c_from_another_thread_raises_and_saves(self):
        """That thread can only send it if the run has released the GIL."""
        started = threading.Event()
        sender = threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT))
        sender.start()
        simulation = voxdose.Simulation(configuration())
        with self.assertRaises(KeyboardInterrupt):
            simulation.run(histories=ENDLESS, output="part.h5", progress=lambda _: started.set())
        sender.join()
        part = voxdose.open("part.h5")
        self.assertEqual(part.stop_reason, "interrupted")
        self.assert_same_bits(part, simulation.run(histories=part.histories))

    def test_a_callback_sees_the_progress_and_may_end_the_run(self):
        seen = []

        def watch(progress):
            seen.append(progress.histories)
            if len(seen) == 3:
                raise LookupError

        self.assertRaises(LookupError, voxdose.run, configuration(), histories=ENDLESS, progress=watch)
        self.assertTrue(0 < seen[0] < seen[1] < seen[2])
        simulation = voxdose.Simulation(configuration())
        self.assertRaisesRegex(
            RuntimeError, "is running", simulation.run, progress=lambda _: simulation.run()
        )
        for progress, expected in ((True, r"\[#* *\] +\d+%.*histories/s"), (None, "^$")):
            with contextlib.redirect_stderr(io.StringIO()) as shown:
                voxdose.run(configuration(), max_seconds=1, progress=progress)
            self.assertRegex(shown.getvalue(), expected)

    def test_notes_are_warnings_at_the_callers_line(self):
        config = configuration(sources=[BEAM | {"energy": {"MeV": 6}}])
        with self.assertWarnsRegex(voxdose.Note, "kerma is far from dose") as caught:
            voxdose.run(config)
        self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.assertRaises(voxdose.Note, voxdose.run, config, "never.h5")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_threads_get_the_bits_of_one(self):
        simulation = voxdose.Simulation(configuration())

        def both(seed):
            own = voxdose.run(configuration(sources=[BEAM]), f"{seed}.h5", seed=seed)
            return own, simulation.run([BEAM], seed=seed), voxdose.open(f"{seed}.h5")

        with ThreadPoolExecutor(4) as pool:
            for own, shared, opened in pool.map(both, range(12)):
                self.assert_same_bits(own, shared)
                self.assert_same_bits(own, opened)

    def test_a_full_disk_raises_and_loses_nothing(self):
        reply = self.script(
            f"""
import os, resource, unittest, voxdose
result = voxdose.run({configuration()})
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, -1))
for write, name in (result.save, "a.h5"), (result.export, "a.3ddose"), (result.report, "a.html"):
    unittest.TestCase().assertRaises(RuntimeError, write, name)
assert os.listdir() == []
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
assert (voxdose.open(result.save("a.h5")).dose == result.dose).all()
"""
        )
        self.assertEqual((reply.stdout, reply.stderr), ("", ""))

    def test_a_forked_child_can_run(self):
        self.script(
            f"""
import multiprocessing, voxdose
def total(seed):
    return voxdose.run({configuration()}, seed=seed, threads=2).dose.sum()
own = total(1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(total, [1]) == [own] == [total(1)]
"""
        )

    def test_it_works_beside_other_copies_of_hdf5_in_any_order(self):
        for order in itertools.permutations(("h5py", "SimpleITK", "voxdose")):
            self.script(
                f"""
import {", ".join(order)}
result = voxdose.run({configuration()}, "a.h5", overwrite=True)
with h5py.File("a.h5") as file:
    assert (file["dose"][()] == voxdose.open("a.h5").dose).all()
SimpleITK.WriteImage(SimpleITK.ReadImage(result.export("a.nrrd", overwrite=True)), "itk.hdf5")
assert voxdose.compare(SimpleITK.ReadImage("itk.hdf5"), "a.nrrd", scale=1)
"""
            )

    def test_the_stub_names_all_that_is_bound(self):
        stub = ast.parse((Path(voxdose.__file__).parent / "_native.pyi").read_text())

        def check(node, bound):
            declared = {
                getattr(item, "name", None) or item.target.id
                for item in node.body
                if hasattr(item, "name") or hasattr(item, "target")
            }
            self.assertEqual(
                {name for name in declared if name[0] != "_"},
                {name for name in vars(bound) if name[0] != "_"},
            )

        check(stub, voxdose._native)
        for node in stub.body:
            if isinstance(node, ast.ClassDef):
                check(node, getattr(voxdose._native, node.name))
