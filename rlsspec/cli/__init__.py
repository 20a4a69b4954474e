"""The command line, one file a command. Each imports the library inside its function, so that `--help` is quick."""

from rlsspec.cli.app import main

__all__ = ["main"]
