"""`python -m superloop`."""

from superloop.cli.main import main

main()
