"""The `voxdose` command of a pip installation. It stands outside the package, so that it loads no NumPy."""

import os
import signal
import sys


def main() -> None:
    program = f"{__file__.removesuffix('_command.py')}/bin/voxdose"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execv(program, [program, *sys.argv[1:]])
