"""Time `read_table` beside `polars.read_csv` on simulated exports.

Polars cannot read the messy files, so its time is always for the same table saved cleanly.
"""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from andon.tables.reader import read_table
from andon.tables.writer import write_table
from benchmarks.common import best_times, print_table, run_parts

CLEAN_TARGET, MESSY_TARGET = 1.5, 4.0
MEGABYTES, BYTES_A_ROW = 100, 270


def sensors(n_rows: int, n_columns: int) -> pl.DataFrame:
    readings = np.random.default_rng(0).normal(100, 10, (n_rows, n_columns)).round(4)
    return pl.DataFrame(readings, schema=[f"sensor {index}" for index in range(n_columns)])


def production_log(n_rows: int) -> pl.DataFrame:
    """Sensors beside a time, a counter, a machine and a result."""
    rng = np.random.default_rng(1)
    shot = pl.int_range(n_rows)
    return sensors(n_rows, 28).select(
        (datetime(2024, 1, 1) + pl.duration(seconds=30 * shot)).alias("time"),
        shot.alias("shot"),
        pl.Series("machine", rng.choice(["M1", "M2", "M3"], n_rows)),
        pl.all(),
        pl.Series("result", rng.choice(["OK", "Flash", "Short shot"], n_rows)),
    )


def save_messy(frame: pl.DataFrame, path: Path, encoding: str, faulty: list[str]) -> None:
    """Save with titles, units, semicolons, decimal commas, status words and a totals row."""
    worded = frame.with_columns(
        pl.when(pl.int_range(pl.len()).shuffle(seed) % 500 == 0)
        .then(pl.lit("I/O Timeout"))
        .otherwise(pl.col(name).cast(pl.String).str.replace(".", ",", literal=True))
        .alias(name)
        for seed, name in enumerate(faulty)
    )
    rows = worded.write_csv(
        include_header=False,
        separator=";",
        decimal_comma=True,
        datetime_format="%d.%m.%Y %H:%M:%S",
        line_terminator="\r\n",
    )
    units = ";".join("°C" if name.startswith("sensor") else "" for name in frame.columns)
    top = f"Shift report\r\n\r\n{';'.join(frame.columns)}\r\n{units}\r\n"
    path.write_bytes(f"{top}{rows}Total;{frame.height}\r\n".encode(encoding))


def cases(folder: Path, megabytes: int) -> Iterator[tuple[str, Path, Path, float | None]]:
    """Yield a title, our file, the peer's file and the target ratio."""
    n_rows = megabytes * 10**6 // BYTES_A_ROW
    clean, messy = folder / "clean.csv", folder / "messy.csv"
    sensors(n_rows, 32).write_csv(clean)
    yield "clean, sensors only", clean, clean, CLEAN_TARGET
    log = production_log(n_rows)
    log.write_csv(clean, datetime_format="%Y-%m-%d %H:%M:%S")
    yield "clean, with times and text", clean, clean, CLEAN_TARGET
    yield "the same, with Polars parsing the times too", clean, clean, CLEAN_TARGET
    for encoding in ("utf-8", "cp1252"):
        save_messy(log, messy, encoding, ["sensor 3", "sensor 7"])
        yield f"messy, {encoding}", messy, clean, MESSY_TARGET
    save_messy(log, messy, "utf-8", [name for name in log.columns if name.startswith("sensor")])
    yield "messy, words in all columns", messy, clean, MESSY_TARGET
    sensors(n_rows, 32).select(pl.when(pl.all() < 120).then(pl.all())).write_csv(clean)
    yield "clean, with gaps", clean, clean, CLEAN_TARGET
    (sensors(n_rows, 38) * 10_000).cast(pl.Int64).write_csv(clean)
    yield "clean, whole numbers only", clean, clean, CLEAN_TARGET
    coarse = pl.all().round(1).cast(pl.String).str.strip_suffix(".0")
    sensors(n_rows, 56).select(coarse).write_csv(clean)
    yield "clean, one decimal as Excel saves it", clean, clean, CLEAN_TARGET
    sensors(2000, 2000).write_csv(clean)
    yield "2,000 x 2,000", clean, clean, None
    log.head(200).write_csv(clean)
    yield "200 x 32", clean, clean, None


def speed(data: Path | None) -> None:
    def lines(folder: Path) -> Iterator[list[object]]:
        for title, path, peer_path, target in cases(folder, MEGABYTES):
            assert read_table(path).frame.shape == pl.read_csv(peer_path).shape
            polars = partial(pl.read_csv, peer_path, try_parse_dates="parsing" in title)
            ours, peer = best_times([partial(read_table, path), polars], 7)
            yield [
                title,
                f"{path.stat().st_size / 1e6:.1f}",
                ours,
                peer,
                f"{ours / peer:.1f}",
                f"{target or ''}",
            ]

    with tempfile.TemporaryDirectory() as folder:
        header = ["Simulated file", "MB", "Andon, s", "Polars, s", "Ratio", "At most"]
        print_table("Reading", header, lines(Path(folder)))


def workbook(data: Path | None) -> None:
    log = production_log(20_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.xlsx")
        times = best_times([partial(write_table, log, path), partial(log.write_excel, path)], 2)
    header = ["Simulated table", "Andon, s", "Polars, s"]
    print_table("Writing xlsx", header, [[f"{log.height:,} x {log.width}", *times]])


PARTS = {"speed": speed, "workbook": workbook}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
