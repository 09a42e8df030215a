"""Runs the `cekfa` command from a checkout: `python cli.py --help`."""

from cekfa.cli import main

if __name__ == "__main__":
    main()
