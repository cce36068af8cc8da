"""What lies far below the first lines must not slip through the fast paths."""

import re
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from andon.errors import InputError
from andon.tables import columns, files, splitting
from andon.tables.reader import read_table

N_ROWS = 3000


@pytest.fixture(params=["in memory", "mapped"])
def late(request, save, monkeypatch):
    """Read a regular file with one odd line in it, and return the table."""
    if request.param == "mapped":
        monkeypatch.setattr(files, "_SMALLEST_MAPPED_BYTES", 1)

    def late(line, after=N_ROWS, mark="."):
        row = f"12;3{mark}5;ok;7{mark}25\n"
        text = "count;melt;result;flow\n" + row * N_ROWS + line + "\n" + row * after
        return read_table(save(text, "line [3].csv"))

    return late


@pytest.mark.parametrize("after", [0, 5, N_ROWS])
@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("1.7;3.5;ok;1", (1.7, 3.5, "ok", 1)),
        ("007;3.5;ok;1", ("007", 3.5, "ok", 1)),
        ('"007";3.5;ok;1', ("007", 3.5, "ok", 1)),
        ("123456789012345678;3.5;ok;1", ("123456789012345678", 3.5, "ok", 1)),
        ("12;I/O Timeout;ok;1", (12, None, "ok", 1)),
        ("12;inf;ok;", (12, None, "ok", None)),
        ("12;1,234.5 ;ok;1", (12, 1234.5, "ok", 1)),
        ('12;3.5;1/2";1', (12, 3.5, '1/2"', 1)),
        ('12;3.5;"a;b";', (12, 3.5, "a;b", None)),
        ('12;3.5;"a\nb";', (12, 3.5, "a\nb", None)),
        ("12;3.5;ok;1;", (12, 3.5, "ok", 1)),
    ],
)
def test_a_late_cell(late, line, row, after):
    frame = late(line, after).frame
    assert frame.height == N_ROWS + 1 + after
    assert frame.row(N_ROWS) == row


def test_late_thousands_among_decimal_commas(late):
    assert late("12;1.234;ok;1", mark=",").frame["melt"][N_ROWS] == 1234


@pytest.mark.parametrize("end", ["", "\n", "\n1.5,4712"])
@pytest.mark.parametrize(("usual", "odd"), [("4711.1", "4711.10"), ("4711.10", "4711.1")])
def test_a_late_dotted_code_keeps_its_spelling(read, usual, odd, end):
    rows = f"1.5,{usual}\n" * N_ROWS + f"1.5,{odd}{end}"
    for name in ("Feature", "Part no."):
        assert read(f"x,{name}\n{rows}").as_written()[name].to_list()[N_ROWS - 1 :][:2] == [
            usual,
            odd,
        ]


@pytest.mark.parametrize("end", ['"', '"2.7'])
def test_a_file_cut_off_inside_quotes(read, end, capfd):
    with pytest.raises(InputError, match=f"Line {N_ROWS + 2} .* quote"):
        read("a,b\n" + '"1.5","2.75"\n' * N_ROWS + f'"1.5",{end}')
    assert not capfd.readouterr().err


def test_words_in_every_column_far_below_the_header(read):
    table = read("a;b;c\n" + ("1,05;2,05;3,05\n" * 500 + "Bad;1.234;?\n") * 3 + "1;2;3\n")
    assert table.frame.row(500) == (None, 1234, None)
    assert table.as_written().row(1001) == ("Bad", 1234, "?")


def test_among_columns_with_gaps_only_those_with_words_are_split_as_text(read, monkeypatch):
    readings = np.random.default_rng(0).normal(50, 5, (N_ROWS, 8)).round(2)
    cells = readings.astype(str).astype(object)
    cells[200::7], readings[200::7] = np.where(np.arange(8) > 0, "", "1.5"), np.nan
    cells[2000, 3], readings[2000, 3], readings[200::7, 0] = "Bad", np.nan, 1.5
    monkeypatch.setattr(splitting, "_PROBED_CELLS", 800)
    parse, split = splitting._parse, []
    monkeypatch.setattr(splitting, "_parse", lambda *args: split.extend(parse(*args)) or split)
    table = read("\n".join(["a,b,c,d,e,f,g,h", *map(",".join, cells), "Total\n"]))
    assert [column.name for column in split if column.dtype == pl.String] == ["0", "3"]
    np.testing.assert_array_equal(table.frame.to_numpy(), readings)
    assert table.written("d")[2000] == "Bad"


def test_a_late_word_is_kept(late):
    assert late("12;Bad;ok;1").as_written()["melt"][N_ROWS] == "Bad"


@pytest.mark.parametrize("line", ["Total;10500.0", "\nEnd of report", "count;melt;result;flow"])
def test_a_late_footer(late, line):
    frame = late(line, after=0).frame
    assert frame.height == N_ROWS
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.Float64]


@pytest.mark.parametrize("after", [0, 5, N_ROWS])
@pytest.mark.parametrize("line", ["12;3.5;ok", "12;3.", "12;3.5;ok;1;2", '12;3.5;"ok;1'])
def test_a_late_ragged_row(late, line, after):
    with pytest.raises(InputError, match=f"(?i)line {N_ROWS + 2} of"):
        late(line, after)


def long_log(monkeypatch):
    """Let a few rows take the ways that save memory on many."""
    monkeypatch.setattr(columns, "_FEWEST_STREAMED_CELLS", 1)
    monkeypatch.setattr(columns, "_FEWEST_RESPELT_TIMES", 1)


@pytest.mark.parametrize(
    ("layout", "odd"),
    [
        ("%Y-%m-%d %H:%M:%S", ["2024-3-04 06:00:00", "2024-03-04 24:00:00", "2024-03-04 06:00:60"]),
        ("%Y-%m-%dT%H:%M:%S", ["2024-03-04T06:00:00.50", "2024-02-31T06:00:00", "2024-03-04"]),
        ("%d.%m.%y %H.%M", ["04.03.24 6.00", "04.03.24  06.00", "04.03.2024 06.00"]),
        ("%m/%d/%Y", ["3/4/2024", "03/04/0024"]),
        ("%Y%m%d_%H%M%S", []),
    ],
)
def test_long_times_keep_only_the_text_that_their_layout_lacks(read, monkeypatch, layout, odd):
    long_log(monkeypatch)
    usual = [f"{datetime(2024, 3, 1) + timedelta(hours=7 * n):{layout}}" for n in range(90)]
    cells = [*usual[:40], "Bad", None, *odd, *usual[40:]]
    table = read("n;when\n" + "".join(f"1;{cell or ''}\n" for cell in cells))
    assert table.frame["when"].dtype == pl.Datetime
    assert table.originals["when"][0].cells.to_list() == ["Bad", *odd]
    assert table.written("when").to_list() == cells
    for rows in ([0, 40, 41, 43, 80], [3]):
        assert table.written("when", np.array(rows)).to_list() == [cells[row] for row in rows]
        assert table.row_numbers(np.array(rows)).tolist() == [row + 2 for row in rows]


@pytest.mark.parametrize(
    "layout", ["%y/%m/%d", "%d-%b-%y", "%m/%d/%Y %I:%M %p", "%F %T+02:00", "%F %T.250", "%F"]
)
def test_long_times_in_any_layout_keep_their_spelling(read, monkeypatch, layout):
    long_log(monkeypatch)
    cells = [f"{datetime(2024, 3, 1) + timedelta(hours=7 * n):{layout}}" for n in range(90)]
    table = read("Date;Time\n" + "".join(f"{cell};06:20\n" for cell in cells))
    assert table.frame["Date"].dtype == pl.Datetime
    assert table.written("Date").to_list() == cells
    assert table.written("Date", np.array([1, 89])).to_list() == [cells[1], cells[89]]


@pytest.mark.parametrize(("cell", "text"), [("ok\u00a0", "ok"), (" ", None), ('""', None)])
def test_late_padding_is_trimmed(late, monkeypatch, cell, text):
    long_log(monkeypatch)
    assert late(f"12;3.5;{cell};1").frame["result"][N_ROWS] == text


@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc")
def test_a_mapped_file_leaves_the_memory_before_it_is_parsed(save, monkeypatch):
    path = save("a;b\n" + "1.5;ok\n" * 10**6, "mapped.csv")
    parse, resident = splitting._parse, []

    def watched(*args):
        maps = Path("/proc/self/smaps").read_text()
        resident.extend(re.findall(rf"{re.escape(str(path))}\n.*?Rss: +(\d+)", maps, re.DOTALL))
        return parse(*args)

    monkeypatch.setattr(splitting, "_parse", watched)
    assert read_table(path).frame.height == 10**6
    assert resident == ["0"]
