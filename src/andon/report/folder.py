"""Write a job's report, its summary and its other files into one folder."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from andon._files import (
    all_or_none,
    atomic_output,
    is_same_file,
    refuse_overwriting,
    remove_with_outputs,
)
from andon.jobs.recipe_file import recipe_text
from andon.jobs.result import Result
from andon.jobs.voices import TERMINAL, spoken
from andon.messages import PYTHON, Voice, worded
from andon.report.leftovers import record, stale_files
from andon.report.page import with_plotly
from andon.report.summary import summary_json

Writers = Mapping[str, Callable[[Path], None]]
"""File names, each with the function that writes that file atomically."""

_ALWAYS = ("recipe.toml", "summary.json")  # Every run writes these anew.


class Renderer(Protocol):
    def text(self, result: Any) -> str: ...

    def html(self, result: Any, voice: Voice) -> str: ...

    def files(self, result: Any) -> Writers: ...


def renderer(job: str) -> Renderer:
    # Imported by name, so that one job's report does not load the other jobs.
    return cast(Renderer, import_module(f"andon.report.{job}"))


def text_of(job: str, result: object, voice: Voice) -> str:
    return worded(renderer(job).text(spoken(result, voice)), voice)


def write_results(result: Result, folder: str | Path, voice: Voice = PYTHON) -> list[Path]:
    """Write what the job's command writes, and return the paths, the report's last.

    The report names options as `voice` does; the summary is the same for every interface. Files
    that an earlier run of the same job left there are removed, unless someone has changed them.
    """
    folder, recipe, render = Path(folder).expanduser(), result.recipe, renderer(result.recipe.job)
    writers: dict[str, Callable[[Path], None]] = {
        **render.files(result),
        "recipe.toml": partial(_write_text, recipe_text(recipe)),
        "summary.json": partial(_write_text, summary_json(spoken(result, TERMINAL))),
    }
    page, report = render.html(spoken(result, voice), voice), folder / "report.html"
    if recipe.file and is_same_file(folder / "recipe.toml", recipe.file):
        del writers["recipe.toml"]  # It is an input, and may have been edited by hand.
    paths = [folder / name for name in writers]
    for path in (*paths, report):
        refuse_overwriting(path, result.paths)
    inputs = [*result.paths, *filter(None, [recipe.file])]
    stale = stale_files(report, recipe.job, [*paths, *inputs])
    with all_or_none() as staged:
        for path, write in zip(paths, writers.values(), strict=True):
            write(path)
        page += record(recipe.job, {p.name: staged[p] for p in paths if p.name not in _ALWAYS})
        _write_text(page, report, with_plotly)
        for path in stale:
            remove_with_outputs(path)
    return [*paths, report]


def _write_text(text: str, path: Path, complete: Callable[[bytes], bytes] = bytes) -> None:
    content = text.encode(errors="replace")  # A file name may not be Unicode.
    with atomic_output(path) as temporary:
        temporary.write_bytes(complete(content))
