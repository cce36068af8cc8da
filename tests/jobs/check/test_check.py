import numpy as np
import polars as pl
import pytest

import andon
from andon.simulation.moulding import moulding_shots

N = 2000
rng = np.random.default_rng(0)
SENSOR = rng.normal(80, 5, N).round(2)


def findings(target=None, **columns):
    return andon.check(pl.DataFrame(columns, nan_to_null=True), target).findings


def changed(rows, value):
    values = SENSOR.copy()
    values[rows] = value
    return values


def test_a_sound_table_has_nothing_to_look_at():
    assert andon.check(moulding_shots().drop("Scrapped"), "Defect").findings == ()


def test_each_column_is_profiled():
    shots = moulding_shots()
    columns = {column.name: column for column in andon.check(shots, "Defect").columns}
    humidity, values = columns["Hall humidity [%]"], shots["Hall humidity [%]"]
    assert (humidity.role, humidity.unit, humidity.gaps) == ("number", "%", values.null_count())
    assert (humidity.minimum, humidity.maximum) == (values.min(), values.max())
    bars = np.histogram(values.drop_nulls(), 24)[0]
    assert humidity.histogram == pytest.approx(bars / bars.max(), abs=0.05)
    roles = [columns[name].role for name in ("Time", "Shot", "Material", "Defect", "Scrapped")]
    assert roles == ["time", "id", "category", "target", "leak"]


@pytest.mark.parametrize(
    ("values", "topic", "words"),
    [
        (changed(slice(500, 540), 81.5), "stuck", "stays at 81.5 from row 501 to 540"),
        (changed(slice(15, N), 81.5), "stuck", "from row 16 to 2,000"),
        (
            np.where(np.arange(N) % 400 < 40, SENSOR[::400].repeat(400), SENSOR),
            "stuck",
            "4 more times",
        ),
        (changed(slice(0, N, 100), 0), "gap code", "exactly 0 in 20 rows"),
        (changed(slice(0, N, 100), -9999), "gap code", "-9999 was read as a gap"),
        (changed(7, 812.5), "suspects", "812.5 in row 8"),
        (changed(slice(400, N), np.nan), "gaps", "blank in 80%"),
    ],
)
def test_a_faulty_sensor_gets_one_finding(values, topic, words):
    (found,) = findings(x=values, other=rng.random(N))
    assert (found.topic, found.columns) == (topic, ("x",))
    assert words in found.text


@pytest.mark.parametrize(
    "values",
    [
        rng.integers(200, 260, 40).repeat(50),
        np.where(np.arange(N) % 200 < 60, 0, rng.uniform(0, 50, N)),
        (rng.normal(0, 0.04, N).cumsum() * 10).round() / 10,
    ],
    ids=["a setting", "a machine that rests", "a slow, coarse sensor"],
)
def test_what_is_meant_to_stand_still_is_not_stuck(values):
    assert "stuck" not in {found.topic for found in findings(x=values)}


def test_duplicates_are_counted_with_and_without_their_ids():
    shots = moulding_shots(500)
    again = shots[:3].with_columns(pl.col("Shot") + 500)
    audit = andon.check(pl.concat([shots, again, shots[10:12]]))
    assert audit.duplicate_rows == 2
    assert [found.rows for found in audit.findings if found.topic == "duplicates"] == [2, 3]


def test_near_copies_survive_gaps_and_units_but_not_one_shared_spike():
    found = findings(
        celsius=SENSOR,
        fahrenheit=(changed(np.arange(N) % 3 > 0, np.nan) * 1.8 + 32).round(1),
        related=SENSOR + rng.normal(0, 1, N),
        spiked=np.r_[1e6, rng.random(N - 1)],
        also_spiked=np.r_[1e6, rng.random(N - 1)],
        line=np.where(SENSOR > 80, "A", "B"),
        hall=np.where(SENSOR > 80, "South", "North"),
    )
    pairs = [entry.columns for entry in found if entry.topic == "near-copy"]
    assert pairs == [("fahrenheit", "celsius"), ("hall", "line")]


def test_a_wide_table_shows_far_copies_and_rows_that_differ_only_at_the_end():
    X = np.random.default_rng(1).normal(50, 5, (60, 900)).round(2)
    X[:, 880], X[:, 700] = X[:, 3] * 1.8 + 32, X[:, 650]
    X[20], X[40, :-1] = X[10], X[30, :-1]
    audit = andon.check(pl.DataFrame(X))
    copies = [found.columns for found in audit.findings if found.topic == "near-copy"]
    assert copies == [("column_700", "column_650"), ("column_880", "column_3")]
    assert audit.duplicate_rows == 1


def test_a_report_without_a_plot_is_small(tmp_path, open_report):
    report = andon.write_results(andon.check(pl.DataFrame({"x": SENSOR})), tmp_path)[-1]
    assert report.stat().st_size < 100_000
    assert "No cell is blank." in open_report(report).inner_text("main")


def test_the_gap_map_shows_where():
    gaps = andon.check(pl.DataFrame({"a": [1.5, None, None, 2.5], "b": range(4)})).gap_map
    assert (gaps.columns, gaps.first_rows, gaps.shares) == (("a",), (1, 2, 3, 4), ((0, 1, 1, 0),))


def test_rows_are_numbered_as_excel_shows_them(tmp_path):
    (tmp_path / "a.csv").write_text("Line 4 report\n\nx,y\n1.5,2\n2.5,3\n\n1.5,2\n")
    assert "The first is row 7" in andon.check(tmp_path / "a.csv").findings[0].text


def test_a_target_of_one_class_does_not_stop_the_audit():
    audit = andon.check(moulding_shots(300).filter(Defect="-"), "Defect")
    assert "holds only '-'" in audit.notes[-1]


def test_one_row_of_odd_columns_is_audited():
    audit = andon.check(pl.DataFrame({"a": [1e308], "b": [None], "*": ["x"]}))
    assert [column.role for column in audit.columns] == ["constant"] * 3


def test_public_tables(data):
    ai4i = andon.check(data / "classify/ai4i.csv", "Machine failure")
    assert [found.columns[0] for found in ai4i.findings] == ["TWF", "HDF", "PWF", "OSF", "RNF"]
    assert andon.check(data / "classify/white_wine.csv").duplicate_rows == 937
    assert andon.check(data / "gaps/air_quality.csv").columns[1].role == "time"


def test_every_faulty_cell_is_listed():
    cells = [str(value) for value in changed([7, 900], 812.5)]
    cells[20:23] = "Bad", "", "Error"
    table = pl.DataFrame(
        {"Part": range(N), "x": cells, "y": changed(slice(1200, N), np.nan)[::-1]}, nan_to_null=True
    )
    audit = andon.check(pl.concat([table, table[[1500, 1500]]]))
    assert audit.cells.select("row", "column", "value", "finding").rows() == [
        (2001, None, None, "a copy of row 1501"),
        (2002, None, None, "a copy of row 1501"),
        (21, "x", "Bad", "a word among numbers"),
        (23, "x", "Error", "a word among numbers"),
        (1, "y", None, "the first of 800 gaps (40%)"),
        (8, "x", "812.5", "far from the rest"),
        (901, "x", "812.5", "far from the rest"),
    ]


def test_a_sensor_that_sticks_at_one_value_again_and_again():
    stuck = np.arange(N) % 300 < 25
    audit = andon.check(pl.DataFrame({"x": changed(stuck, 80).round(0), "y": rng.random(N)}))
    assert set(np.flatnonzero(stuck) + 1) <= set(audit.cells["row"])
    assert audit.cells["finding"].n_unique() == 7


def test_machines_whose_rows_alternate_are_checked_apart():
    values = changed(slice(100, 160, 2), 81.5) + np.arange(N) % 2 * 200
    values[301] = 80
    audit = andon.check(pl.DataFrame({"Press": ["A", "B"] * (N // 2), "x": values}))
    assert audit.by == ("Press",)
    assert audit.cells.filter(column="x")["row"].to_list() == [*range(101, 161, 2), 302]


def test_the_rows_of_a_stop_are_no_duplicates():
    readings = np.random.default_rng(1).normal(80, 5, (4, N)).round(2)
    readings[:, 500:560], readings[:, 900] = np.nan, readings[:, 100]
    times = np.datetime64("2024-03-14", "ms") + 60_000 * np.arange(N)
    found = findings(
        At=times, Cavity=["A", "B"] * (N // 2), **dict(zip("abcd", readings, strict=True))
    )
    assert [own.rows for own in found if "same readings" in own.text] == [1]
