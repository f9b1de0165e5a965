"""The `waylore` command. Each subcommand is a thin module that imports its heavy parts when it runs."""

import importlib
import io
import os
import sys

import typer

from waylore.cli.passwords import passwords_masked
from waylore.errors import WayloreError

# Each name is a module of this package with a function called `command`.
COMMANDS = (
    "demo", "run", "init", "learn", "route", "predict", "status", "trips", "vehicles", "stations",
    "matrix", "plan", "report",
    "report_charging", "traffic", "forget", "export", "survey", "reach", "update_map", "match", "serve",
)  # fmt: skip


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Energy-efficient routes that learn from driven trips, and experiments with bandit policies.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # A trace with local variables could show a database password.
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        app.command(name.replace("_", "-"))(importlib.import_module(f"waylore.cli.{name}").command)
    return app


@passwords_masked()
def main() -> None:
    # Windows would write to a pipe or a file in a code page that lacks most of the world's letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = "PYTHONIOENCODING" in os.environ or stream.isatty()
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")
    try:
        build_app()(prog_name="waylore")
    except WayloreError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
