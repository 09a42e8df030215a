"""The `cekfa` command: its subcommands, and how each way of ending is reported."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from cekfa.cli import clusters, db, ingest, models, predict, read, review, serve, train
from cekfa.cli.memory import keep_freed_memory
from cekfa.cli.output import notice
from cekfa.core.errors import CekfaError, UsageError
from cekfa.core.secrets import hide_passwords

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (ingest, predict, train, clusters, review, read, models, db, serve):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cekfa {version('cekfa')}")
        raise typer.Exit


@app.callback(no_args_is_help=True)
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Complete an open knowledge graph in PostgreSQL: find aliases, predict facts, read them with SQL.

    Start with `cekfa ingest FILE`, then `cekfa predict --head H --relation R`.
    """


def main() -> NoReturn:
    gc.set_threshold(100_000)  # a quick command is mostly imports, which leave no garbage to look for
    keep_freed_memory()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    command = typer.main.get_command(app)
    try:
        with command.make_context("cekfa", list(arguments)) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as ending:
        return ending.exit_code
    except (KeyboardInterrupt, typer.Abort):
        notice("Interrupted.")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 0
    except Exception as error:
        if os.environ.get("CEKFA_DEBUG"):
            raise
        return _report(error)
    return 0


def _report(error: Exception) -> int:
    status = 2 if isinstance(error, UsageError) else 1
    if isinstance(error, typer.TyperException):
        message, status = error.format_message(), error.exit_code
        if context := getattr(error, "ctx", None):
            if message == context.get_help():
                print(message, file=sys.stderr)
                return status
            message += f"\nSee `{context.command_path} --help`."
    elif isinstance(error, CekfaError):
        message = str(error)
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    elif isinstance(error, MemoryError):
        message = "Out of memory. Close other programs, or use a larger machine."
    elif isinstance(error, ModuleNotFoundError):
        message = f"The package {error.name} is not installed. Install cekfa again, with its dependencies."
    else:
        cause = str(error).strip().partition("\n")[0]
        message = f"Unexpected {type(error).__name__}: {cause}\nSet CEKFA_DEBUG=1 to see where it happened."
    for line in hide_passwords(f"Error: {message}").split("\n"):
        notice(line)
    return status
