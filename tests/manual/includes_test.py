"""The check of includes, which lint runs."""

import subprocess
import sys

from program import ROOT, ProgramTest


class Includes(ProgramTest):
    def faults(self, root: object) -> str:
        reply = subprocess.run(
            [sys.executable, ROOT / "scripts/check-includes", root], capture_output=True, text=True
        )
        self.assertEqual(reply.returncode, bool(reply.stderr))
        return reply.stderr

    def test_the_code_follows_the_table(self) -> None:
        self.assertEqual(self.faults(ROOT), "")

    def test_an_include_against_the_order_and_a_folder_without_a_row_are_named(self) -> None:
        for name, text in {
            "docs/architecture.md": "| `sim/low/` | |\n| `sim/high/` | |\n",
            "sim/low/a.h": '#include "sim/high/b.h"\n',
            "sim/high/b.h": '#include "sim/low/a.h"\n',
            "sim/new/c.cu": "",
        }.items():
            (self.folder / name).parent.mkdir(parents=True)
            (self.folder / name).write_text(text)
        files = [line.split(":")[0] for line in self.faults(self.folder).splitlines()]
        self.assertEqual(files, ["sim/low/a.h", "sim/new/c.cu"])
