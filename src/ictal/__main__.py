"""`python -m ictal`."""

from ictal.cli.main import main

main()
