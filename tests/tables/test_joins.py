"""Joins, against cases worked by hand and naive twins. All plants are simulated."""

import sqlite3
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from andon.errors import InputError
from andon.tables.joins.summaries import window_figures
from andon.tables.options import ReadOptions
from andon.tables.reader import read, read_table

START = datetime(2025, 3, 17, 6)
FIGURES = ["mean", "least", "greatest", "last", "spread"]


def at(*minutes):
    return [None if own is None else START + timedelta(minutes=float(own)) for own in minutes]


def table(**columns):
    return pl.DataFrame(columns)


def by_hand(values):
    if not len(values):
        return [None] * 4
    return [np.mean(values), min(values), max(values), np.std(values, ddof=1) if values[1:] else 0]


def test_keys_match_whatever_their_name_padding_and_case():
    main = table(Part=["007", " p-08", "9", None, "12"], Melt=[1.0, 2, 3, 4, 5])
    lab = table(Serial=["9.0", "P-8", "7", None, "99"], Size=[30.5, 20.5, 10.5, 0.5, 0.5])
    found = read_table(main, join=lab, on="Part=Serial")
    assert found.frame["Size"].to_list() == [10.5, 20.5, 30.5, None, None]
    assert "3 of 5 rows matched" in found.notes[-1]
    assert all(key in found.notes[-1] for key in ("'12'", "'99'"))
    assert found.lot_columns == ()


def test_keys_that_differ_in_case_in_both_tables_are_two_keys():
    lab = table(Part=["A1", "a1", "b2"], Size=[1.5, 2.5, 3.5])
    found = read_table(table(Part=["a1", "A1", "B2"]), join=lab, on="Part")
    assert found.frame["Size"].to_list() == [2.5, 1.5, 3.5]


def test_the_key_is_found_by_its_values_and_not_taken_for_a_row_number():
    serials = [f"S{n:03}" for n in range(40)]
    main = table(Row=range(1, 41), Teil=serials, Shift=["A", "B"] * 20)
    lab = table(
        No=range(1, 41), Serial=serials[::-1], Shift=["A"] * 9 + ["B"] * 31, Size=np.arange(40) / 2
    )
    found = read_table(main, join=lab)
    assert found.frame["Size"].to_list() == list(np.arange(40)[::-1] / 2)
    assert "Shift (joined)" in found.frame.columns
    with pytest.raises(InputError, match=r"several ways\. Choose on='Row' or on='Teil=Serial'"):
        read_table(main, join=lab.rename({"No": "Row"}))
    with pytest.raises(InputError, match="No column clearly ties"):
        read_table(main.drop("Teil", "Shift"), join=lab)


def test_a_key_of_two_columns_is_found():
    main = table(Shot=np.repeat(np.arange(500, 520), 4), Cavity=[1, 2, 3, 4] * 20)
    lab = main.with_columns(Size=pl.col("Shot") + pl.col("Cavity") / 10)
    for on in ((), ["Shot", "Cavity"], "Shot,Cavity"):
        assert read_table(main, join=lab.reverse(), on=on).frame.equals(lab)


def test_a_trace_becomes_one_row_in_the_order_of_its_times():
    trace = table(
        Part=[2, 1, 1, 1, 2, 4],
        Time=at(9, 3, 1, 2, 8, 0),
        Force=[None, 1.0, 2.0, 6.0, 5.0, 7.0],
        Tool=["b", "a", "a", "a", "b", "c"],
    )
    found = read_table(table(Part=[1, 2, 3]), join=trace, on="Part").frame
    rows = found.select("Joined row count", *(f"Force {f}" for f in FIGURES), "Tool").rows()
    assert rows == [
        (3, 3, 1, 6, 1, pytest.approx(7**0.5), "a"),
        (2, 5, 5, 5, 5, 0, "b"),
        (None,) * 7,
    ]


def test_a_few_retests_and_a_double_export_do_not_make_a_trace():
    lab = table(Part=[*range(100, 130), 100], Size=[1.5] * 30 + [2.5])
    main = table(Part=range(100, 130))
    found = read_table(main, join=pl.concat([lab[:30], lab]), on="Part")
    assert found.frame["Size"].to_list() == [2.5] + [1.5] * 29
    assert "several rows for 1 key" in found.notes[0]
    assert read_table(main, join={"source": lab, "take": "first"}).frame["Size"][0] == 1.5


def test_parts_that_share_a_row_are_a_lot():
    main = table(Charge=[f"C{n // 5}" for n in range(50)], Line=[1, 2] * 25)
    lab = main.unique(maintain_order=True).with_columns(Moisture=pl.int_range(20) / 7)
    assert read_table(main, join=lab[::2].drop("Line")).lot_columns == ("Charge",)
    assert read_table(main, join=lab).lot_columns == ("Charge + Line",)


def test_a_join_that_matches_almost_nothing_is_refused_but_a_scrap_list_is_not():
    main = table(Part=range(1000, 1100))
    with pytest.raises(InputError, match=r"only 1 of 100 rows.*'1001'.*'981'"):
        read_table(main, join=table(Part=range(981, 1001), Size=[1.5] * 20), on="Part")
    scrap = read_table(main, join=table(Part=[1003, 1050], Defect=["Flash"] * 2), on="Part")
    assert scrap.frame["Defect"].count() == 2


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_many_parts_get_the_last_reading_as_in_polars(is_shuffled):
    rng = np.random.default_rng(0)
    log = table(Time=at(*range(6000)), Temp=rng.normal(80, 5, 6000).round(2))
    minutes = np.sort(rng.integers(-10, 12_000, 5000)) / 2
    main = table(Time=at(*minutes), Weight=rng.normal(50, 1, 5000).round(2))
    expected = main.join_asof(log, on="Time")["Temp"]
    rows = rng.permutation(5000) if is_shuffled else np.arange(5000)
    assert read_table(main[rows], join=log, on="Time").frame["Temp"].equals(expected[rows])


def test_no_part_gets_a_later_or_a_stale_reading():
    log = table(Stamp=at(0, 1, 2, 3, 4, 60, 61), Temp=[0.5, 1.5, 2.5, None, 4.5, 60.5, 61.5])
    main = table(Time=at(61.5, -1, 2, 2.99, 3.5, 30, None))
    found = read_table(main, join=log.reverse()).frame
    assert found["Temp"].to_list() == [61.5, None, 2.5, 2.5, 2.5, None, None]
    assert read_table(main, join=log, lag="90s").frame["Temp"].to_list()[:3] == [60.5, None, 0.5]
    assert read_table(main, join={"source": log, "stale": "1h"}).frame["Temp"][5] == 4.5


@pytest.mark.parametrize("window", ["span", "own"])
def test_summaries_by_time_and_machine_match_a_naive_twin(window):
    rng = np.random.default_rng(0)
    log = table(
        Time=at(*rng.permutation(600)),
        Machine=rng.choice(["M1", "M2"], 600),
        Temp=pl.Series(rng.normal(200, 3, 600)).scatter(rng.integers(0, 600, 90), None),
    )
    ends = rng.integers(-20, 640, 80)
    main = table(
        Start=at(*(ends - rng.integers(0, 40, 80))),
        End=at(*ends),
        Machine=rng.choice(["m1", "M2", "M3"], 80),
    )
    found = read_table(
        main, join=log, on="End", lag="2min", span="25min" if window == "span" else None
    ).frame
    lag = timedelta(minutes=2)
    for part in found.iter_rows(named=True):
        first = part["Start"] if window == "own" else part["End"] - timedelta(minutes=24.5)
        values = [
            temp
            for time, machine, temp in log.drop_nulls().sort("Time").rows()
            if machine == part["Machine"].upper() and first - lag <= time <= part["End"] - lag
        ]
        figures = [part[f"Temp {name}"] for name in FIGURES if name != "last"]
        assert figures == pytest.approx(by_hand(values))
        assert not values or part["Temp last"] in (values[-1], None)
    assert found["Temp last"].count() > 40


def test_one_wild_reading_spoils_only_its_own_windows():
    values = np.random.default_rng(1).normal(1e6, 0.01, 3000)
    values[5] = 1e30
    starts = np.arange(6, 2000, 7)
    stops = starts + 1 + starts % 900
    found = window_figures(values, np.append(starts, 0), np.append(stops, 9))
    expected = [by_hand(list(values[a:b])) for a, b in zip(starts, stops, strict=True)]
    np.testing.assert_allclose(np.transpose(list(found.values()))[:-1], expected, rtol=1e-6)


def test_a_machine_is_no_key_without_the_time():
    log = table(Time=at(*np.repeat(range(50), 2)), Machine=["A", "B"] * 50, Temp=np.arange(100) / 2)
    main = table(Made=at(*np.arange(10, 30) + 0.5), Machine=["B", "A"] * 10)
    for on in ((), "Machine", "Made"):
        assert read_table(main, join=log, on=on).frame["Temp"].to_list()[:2] == [10.5, 11]
    with pytest.raises(InputError, match="readings for each 'Machine'"):
        read_table(main.drop("Machine"), join=log.with_columns(Flow=pl.col("Temp") % 7.1))


def test_a_part_gets_no_reading_of_a_busier_or_of_the_only_logged_machine():
    log = table(Time=at(*range(200)), Machine=["B", *"A" * 19] * 10, Temp=np.arange(200) + 0.5)
    main = table(Time=at(50, 50), Machine=["A", "B"])
    assert read_table(main, join=log, on="Time").frame["Temp"].to_list() == [50.5, 40.5]
    only_a = log.filter(Machine="A")
    assert read_table(main, join=only_a, on="Time").frame["Temp"].to_list() == [50.5, None]


def test_two_months_of_one_table_are_not_joined_side_by_side(tmp_path):
    lab, paths = table(Part=range(50, 70), Size=np.arange(20) / 3), [tmp_path / "a", tmp_path / "b"]
    for half, path in zip(lab.iter_slices(10), paths, strict=True):
        half.write_csv(path)
    with pytest.raises(InputError, match="join='a; source=b'"):
        read_table(lab.select("Part"), join=paths)
    assert read_table(lab.select("Part"), join=f"{paths[0]}; source={paths[1]}").frame.equals(lab)


def test_a_result_is_never_taken_from_an_earlier_part():
    shots = table(Time=at(*range(20)), Melt=np.arange(20) / 3)
    results = table(Time=at(3, 4, 9), Result=["OK", "NOK", "OK"])
    found = read(shots, ReadOptions(join=results), results=["Result"])
    assert found.frame["Result"].is_not_null().arg_true().to_list() == [3, 4, 9]
    late = results.with_columns(pl.col("Time") + timedelta(seconds=20))
    with pytest.raises(InputError, match="'Result' of an earlier part"):
        read(shots, ReadOptions(join=late), results=["Result"])


def test_a_day_gets_its_own_row_only():
    days = [datetime(2025, 3, day) for day in (1, 2, 3, 4)]
    weather = table(Date=[days[0], days[1], days[3]], Humidity=[1.5, 2.5, 4.5])
    assert read_table(table(Date=days), join=weather).frame["Humidity"].to_list() == [
        1.5,
        2.5,
        None,
        4.5,
    ]


def test_clocks_with_and_without_a_zone_are_not_guessed():
    log = table(Time=at(*range(-90, 90)), Temp=np.arange(-90, 90) + 0.5)
    log = log.with_columns(pl.col("Time").dt.replace_time_zone("UTC"))
    with pytest.raises(InputError, match="have a zone"):
        read_table(table(Time=at(5)), join=log)
    found = read_table(table(Time=at(5)), join={"source": log, "timezone": "Europe/Berlin"})
    assert found.frame.row(0)[::2] == (at(5)[0], -54.5)


def test_each_source_has_its_own_options(tmp_path):
    (lab := tmp_path / "lab.csv").write_text("Lot;Bar;Note\nL1;1.462;x\nL2;2.100;-1\n")
    with sqlite3.connect(database := tmp_path / "mes.db") as connection:
        connection.executescript("CREATE TABLE t (Part, Size); INSERT INTO t VALUES (5, 1.5)")
    connection.close()
    (parts := tmp_path / "parts.csv").write_text("Part,Lot,Melt\n5,L2,1.462\n6,L1,2.5\n")
    joins = [f"{lab}; separator=;; decimal=,", f"sqlite:///{database}; query=SELECT * FROM t"]
    found = read_table(parts, join=joins, on=["Lot", "Part"], roles={"Bar": "category"})
    assert found.frame.row(0) == (5, "L2", 1.462, "2.100", "-1", 1.5)
    assert read_table(parts, join=joins[0]).frame["Bar"].to_list() == [2100, 1462]
    assert found.paths == (parts, lab, database)


def test_another_sheet_of_the_same_workbook(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(path := tmp_path / "line.xlsx") as book:
        table(Lot=["L1", "L2", "L1"], Melt=[1.5, 2.5, 3.5]).write_excel(book, "Parts")
        table(Lot=["L2", "L1"], Moisture=[0.2, 0.1]).write_excel(book, "Lab")
    found = read_table(path, sheet="Parts", join="sheet=Lab")
    assert found.frame["Moisture"].to_list() == [0.1, 0.2, 0.1]
    with pytest.raises(InputError, match="join='FILE; where="):
        read_table(path, sheet="Parts", join="sheet=Lab; where=Lot")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"join": None, "on": "Part"}, "goes with join="),
        ({"on": "Prat"}, "Did you mean 'Part'"),
        ({"span": "10"}, "with its unit"),
        ({"lag": "-5min"}, "with its unit"),
        ({"span": "5min", "on": "Part"}, "need times"),
        ({"join": "lab.csv; shet=2"}, "no setting 'shet'"),
        ({"join": "lab.csv; header-row=x"}, "whole number"),
        ({"join": ""}, "needs a file"),
        ({"join": table(Part=[5, 6]), "on": "Part"}, "no column to add"),
    ],
)
def test_a_join_that_makes_no_sense(options, message):
    with pytest.raises(InputError, match=message):
        read_table(table(Part=[5, 6]), **{"join": table(Part=[5, 6], Size=[1.5, 2])} | options)
