"""The `andon` command. Each command parses its request, calls one job and shows the result.

Commands import their job when they run, so that `--help` loads no numerical library.
"""

import atexit
import gc
import sys
from collections.abc import Collection

import typer

from andon import __version__
from andon.cli import demo, export, jobs, serve
from andon.cli.terminal import complain
from andon.errors import AndonError
from andon.jobs import JOBS


def make_app(wanted: Collection[str] = JOBS) -> typer.Typer:
    """Only the `wanted` jobs get their options, since all would take longer than `--help`."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_andon)
    for job in JOBS.values():
        command = jobs.job_command(job) if job.name in wanted else lambda: None
        app.command(job.name, help=job.summary)(command)
    app.command("run")(jobs.run)
    exports = "Write a model as ONNX or SQL, to score without Python."
    app.command("export", help=exports)(export.export)
    app.command("serve")(serve.serve)
    app.command("demo")(demo.demo)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"andon {__version__}")
        raise typer.Exit


def _andon(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Answers from a plant's raw export. To see it work, run: andon demo"""


def main() -> None:
    """Exit with 0 when done, 2 for bad input, and 1 for a bug of ours."""
    # Imports make a million lasting objects. Searching them for garbage, as they load and again
    # at exit, would take a quarter of a small job's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        # Left to itself on Windows, Typer reads shots[1].csv as a pattern and Pa$$word as Pa$word.
        make_app(sys.argv[1:])(prog_name="andon", windows_expand_args=False)
    except AndonError as error:
        complain(error.message)
        raise SystemExit(2) from None
    except MemoryError:
        complain("There is not enough memory. Close other programs, or use fewer rows or columns.")
        raise SystemExit(2) from None
