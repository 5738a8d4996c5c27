"""`python -m voxdose` is the command."""

from voxdose_command import main

main()
