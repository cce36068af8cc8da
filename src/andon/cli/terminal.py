"""What a command shows: progress while it works, then a summary, or one plain error."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from andon._files import short_name
from andon._results import Result

if TYPE_CHECKING:
    from andon._work import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_URL_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*@")


def say(text: str, stream: TextIO | None = None) -> None:
    """Print users' text as text, on a console of any encoding."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(
        _CONTROL_CHARACTERS.sub(" ", text).encode(encoding, "replace").decode(encoding), file=stream
    )


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def complain(message: str) -> None:
    # A URL given in the wrong place comes back in the message as if it were a path.
    say("Error: " + _URL_PASSWORD.sub(r"\1***@", message), sys.stderr)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Yield a job's `progress`. The bar vanishes when done, and is not shown in a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def update(step: str, done: int, total: int) -> None:
            bar.update(task, description=step, completed=done, total=total + 0.01)

        yield update


def deliver(result: Result, out: Path | None, command: str) -> None:
    """Write a job's folder and print its summary."""
    from andon.report.folder import renderer, write_results

    with progress_bar() as progress:
        progress("Writing the results", 0, 1)  # A large workbook takes longer than its job.
        *others, report = write_results(result, out or f"{short_name(result.source)}-{command}")
    say(renderer(result).text(result))
    say_notes(result.notes)
    say(f"Report: {report} (beside it: {', '.join(path.name for path in others)})")
