"""Run a page's examples, and put what they print into its `output` blocks.

A block marked `sh` or `python` is run. One marked `output` shows what the block before it printed.
`output file=NAME` shows a file instead, `lines=N` keeps the first lines, and `match=TEXT` those
that hold the text.
"""

import asyncio
import io
import json
import os
import re
import shlex
import shutil
import tempfile
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, contextmanager, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import andon
from andon.cli import make_app
from andon.simulation.examples import write_examples
from andon.simulation.moulding import moulding_shots

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(?P<kind>\w*)(?P<settings>[^\n]*)\n(?P<text>.*?)^```", re.S | re.M)
_WIDTH = 100
_MODEL = Path("run", "model.andon")
_FIGURE = re.compile(r"\(?([+-]?\d[\d,]*(?:\.(\d+))?)(%?)[).,:;]*")
_LEAST_ROUGH_COUNT = 20
_SERVER = re.compile(r"(?<!sqlite)://")


def prepare(folder: Path) -> None:
    """Write the files that every page may read, with the model of the guide to `analyze`."""
    write_examples(folder)
    andon.analyze(folder / "shots.csv", "Defect").model.save(folder / _MODEL)


@contextmanager
def copy_of(prepared: Path) -> Iterator[Path]:
    """Work in a fresh copy, so that no page depends on another."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(prepared, name, dirs_exist_ok=True)
        with chdir(name):
            yield Path(name)


def with_real_outputs(page: str) -> str:
    """Run the page's examples in the working directory, and return the page as it should be."""
    names, printed = _given_names(), ""

    def run(block: re.Match[str]) -> str:
        nonlocal printed
        if block["kind"] == "output":
            return f"```output{block['settings']}\n{_shown(printed, block['settings'])}\n```"
        with redirect_stdout(io.StringIO()) as out, mock.patch.dict(os.environ, COLUMNS="100"):
            if block["kind"] == "python":
                exec(block["text"], names)
            elif block["kind"] == "sh":
                for words in _commands(block["text"]):
                    _run_line(words)
        printed = out.getvalue()
        return block[0]

    return BLOCK.sub(run, page)


def _given_names() -> dict[str, object]:
    """What the examples on the method pages take as given."""
    shots, day = moulding_shots(300), np.sin(np.arange(96) / 15) + 1
    return {
        "andon": andon,
        "X": shots.select(pl.col(pl.Float64)).fill_null(45).to_numpy(),
        "y": shots["Defect"].to_numpy(),
        "values": np.tile(day, 21) + np.random.default_rng(0).random(21 * 96),
    }


def _commands(script: str) -> Iterator[list[str]]:
    """A line goes on after a backslash, and inside single quotes."""
    for line in re.findall(r"(?:'[^']*'|.)+", script.replace("\\\n", "")):
        yield shlex.split(line, comments=True)


def _run_line(words: list[str]) -> None:
    """`andon serve` would never return, and other programs and servers are not ours to call."""
    match words:
        case ["andon", command, *_] if command != "serve" and not _SERVER.search(" ".join(words)):
            status = make_app()(words[1:], prog_name="andon", standalone_mode=False)
            assert not status, f"{shlex.join(words)} exits with {status}"
        case ["curl", url, "--json", body]:
            with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop.
                answer = pool.submit(asyncio.run, _api_answer(url, body)).result()
            print(json.dumps(answer, indent=2, ensure_ascii=False))


async def _api_answer(url: str, body: str) -> object:
    """Hand the request to the application itself, with no socket between."""
    import httpx

    from andon.web.app import create_app
    from andon.web.settings import Settings
    from andon.web.workspace import Workspace

    with closing(Workspace(Settings())) as workspace:
        transport = httpx.ASGITransport(create_app(workspace, andon.load(_MODEL)))
        async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
            return (await client.post(url, json=json.loads(body))).raise_for_status().json()


def _shown(printed: str, typed: str) -> str:
    settings = dict(word.split("=", 1) for word in shlex.split(typed))
    if name := settings.pop("file", None):
        printed = Path(name).read_text("utf-8-sig")
    wanted = settings.pop("match", "")
    printed = printed.replace(os.sep, "/").replace(Path.cwd().as_posix(), "/plant")
    lines = [line for line in printed.splitlines() if wanted in line]
    most = int(settings.pop("lines", len(lines)))
    assert not settings, f"an output block has no such setting: {settings}"
    assert lines, f"nothing to show in: output{typed}"
    shown = lines[:most] if name else map(_wrapped, lines[:most])
    return "\n".join([*shown, *["..."] * (len(lines) > most)])


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def is_same(shown: str, real: str) -> bool:
    """Whether two texts agree, but for last digits that another processor may round otherwise."""
    left, right = shown.split(), real.split()
    return len(left) == len(right) and all(map(_is_same_word, left, right))


def _is_same_word(shown: str, real: str) -> bool:
    left, right = _FIGURE.fullmatch(shown), _FIGURE.fullmatch(real)
    if not (left and right) or shown.replace(left[1], "", 1) != real.replace(right[1], "", 1):
        return shown == real
    a, b = (float(figure[1].replace(",", "")) for figure in (left, right))
    decimals = max(len(figure[2] or "") for figure in (left, right))
    is_small_count = not decimals and not left[3] and abs(a) < _LEAST_ROUGH_COUNT
    return a == b if is_small_count else abs(a - b) < 1.5 * 10.0**-decimals
