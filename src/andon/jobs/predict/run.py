"""`predict`, from the model and the new parts to the written scores."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from andon._files import refuse_overwriting, short_name
from andon._wording import repeated
from andon._work import run_each
from andon.errors import InputError, OutputError
from andon.jobs.predict.inspection import Inspection, Results, count_results, inspection
from andon.jobs.predict.options import PredictOptions
from andon.jobs.predict.result import Scoring
from andon.jobs.predict.tally import Tally
from andon.jobs.recipe import Recipe
from andon.messages import say
from andon.model.columns import find_inputs
from andon.model.drift import FEWEST_ROWS
from andon.model.model import Model, load
from andon.options import takes
from andon.tables.database import append_rows, is_database_url
from andon.tables.options import ReadOptions
from andon.tables.partitions import Partition, is_parquet, partitions
from andon.tables.pieces import Piecewise, lists_tags, stored_cells, untouched
from andon.tables.reader import Source
from andon.tables.table import Match, Original, Table
from andon.tables.writer import check_writable_format, write_table

_DRIFT_ROWS = 20_000
_MOST_NOTES = 10


@dataclass(frozen=True, slots=True)
class _Piece:
    scored: pl.DataFrame
    sample: pl.DataFrame  # Some rows of the inputs, for drift
    notes: tuple[str, ...]
    tally: Tally
    results: Results | None  # The real ones, if the table has them
    joins: tuple[Match, ...]


@dataclass(frozen=True, slots=True)
class _Plan:
    tasks: Sequence[Callable[[], _Piece]]
    inputs: list[Path]  # Files and folders
    name: str
    suffix: str  # Of the output, unless one is named
    stream: Piecewise | None = None


@takes(PredictOptions)
def predict(options: PredictOptions) -> Scoring:
    """Score `source` and write it, whole or not at all. For a frame instead, see `Model.predict`.

    A Parquet file, or a folder of them, is scored piece by piece and may be larger than memory.
    The workers of a `cluster` must see the files at the same paths.
    """
    model, out, table, progress = options.model, options.out, options.table, options.progress
    if is_database_url(out) != bool(table):
        raise InputError(
            say("To write to a database, give its URL as {out} and a name as {table}.")
        )
    if out and not table:
        check_writable_format(out)
    progress("Reading the table", 0, 1)
    loaded = model if isinstance(model, Model) else load(model)
    plan = _plan(loaded, options.source, options.reading)
    inputs = [*plan.inputs, *([] if isinstance(model, Model) else [Path(model).expanduser()])]
    default_name = f"{short_name(plan.name)}-scored{plan.suffix}"
    path = Path(default_name if table or not out else out).expanduser()
    if not table:
        refuse_overwriting(path, inputs)
        if any(p.is_dir() and path.resolve().is_relative_to(p.resolve()) for p in inputs):
            problem = f"'{path}' would be read as an input next time. "
            raise OutputError(problem + say("Choose another {out}."))
    tally, samples, results, notes = Tally(), [], list[Results](), {}

    def pieces() -> Iterator[pl.DataFrame]:
        nonlocal tally
        for piece in run_each(
            plan.tasks, "Scoring", progress, cluster=options.cluster, in_step=True
        ):
            tally += piece.tally
            results.extend([] if piece.results is None else [piece.results])
            samples.append(piece.sample)
            notes.update(dict.fromkeys(piece.notes))
            if plan.stream:
                plan.stream.add(piece.scored.height, piece.joins)
            yield piece.scored
        notes.update(dict.fromkeys(plan.stream.notes() if plan.stream else ()))

    if table:
        append_rows(pieces(), str(out), table)
    else:
        write_table(pieces(), path)
    drift = loaded.drift(Table(frame=pl.concat(samples, how="vertical_relaxed")))
    causes = {
        "drift": drift,
        "unjudged parts": tally.unjudged.rows,
        "an unusable model": loaded.verdict == "unusable",
    }
    inspected, remarks = _inspected(loaded, results)
    return Scoring(
        source=plan.name,
        destination=f"the table '{table}'" if table else str(path),
        tally=tally,
        drift=drift,
        drift_checked=tally.rows >= FEWEST_ROWS,
        classes=loaded.classes,
        good=loaded.good,
        quantity=loaded.quantity,
        verdict=loaded.verdict,
        inspection=inspected,
        alarms=tuple(name for name, cause in causes.items() if cause),
        strict=options.strict,
        notes=(*remarks, *tuple(notes)[:_MOST_NOTES]),
        paths=tuple(inputs),
        recipe=Recipe.of("predict", options, options.recalled),
    )


def _inspected(model: Model, results: list[Results]) -> tuple[Inspection | None, list[str]]:
    """The scores are written by now, and stand whatever the result column holds."""
    try:
        return inspection(model, results) if results else None, []
    except InputError as error:
        return None, ["Did not compare the answers with the real results. " + error.message]


def _plan(model: Model, source: Source, options: ReadOptions) -> _Plan:
    places = source if isinstance(source, list | tuple) else [source]
    paths = [
        Path(p).expanduser()
        for p in places
        if isinstance(p, str | os.PathLike) and not is_database_url(p)
    ]
    if paths and len(paths) == len(places) and all(map(is_parquet, paths)):
        found = partitions(paths)
        files = list(dict.fromkeys(Path(partition.path) for partition in found))
        hints = model.inputs.hints
        if not lists_tags(found[0], hints):
            stream = Piecewise.of(found, model.inputs.habits.applied_to(options), hints)
            step = stream.n_rows // _DRIFT_ROWS + 1
            tasks = [partial(_score_partition, model, own, step, stream.options) for own in found]
            return _Plan(tasks, [*paths, *files, *stream.paths], paths[0].name, ".parquet", stream)
        source = files
    parts = model.inputs.read(source, options)
    step = parts.frame.height // _DRIFT_ROWS + 1
    task = partial(_score, model, replace(parts, paths=()), step)
    return _Plan([task], list(parts.paths), parts.name, ".xlsx" if parts.prefers_xlsx else ".csv")


def _score(model: Model, parts: Table, step: int) -> _Piece:
    inputs = find_inputs(model.inputs, parts.frame)
    sample = pl.DataFrame([column.gather_every(step) for column in inputs] if step > 1 else inputs)
    scored = model.score(parts)
    tally, results = Tally.of(model, parts, scored), count_results(model, parts, scored, step)
    return _Piece(scored, sample, parts.notes, tally, results, parts.joins)


def _score_partition(model: Model, partition: Partition, step: int, options: ReadOptions) -> _Piece:
    """Cells pass through as they are stored, so that every piece has the same types."""
    cells = partition.read()
    parts = model.inputs.read(cells, options, untouched(cells, model.inputs.hints, options))
    cells = stored_cells(cells, parts)
    whole = replace(
        parts,
        name=partition.name,
        originals={column.name: (Original(column),) for column in cells},
        lines=pl.Series(parts.row_numbers() + partition.start),
        files=repeated(partition.name, len(cells)) if partition.is_one_of_several else None,
    )
    return _score(model, whole, step)
