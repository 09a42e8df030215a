"""The command line. A command parses, calls one library method and prints."""

from cekfa.cli.app import main

__all__ = ["main"]
