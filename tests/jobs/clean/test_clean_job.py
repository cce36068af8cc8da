from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from andon.errors import InputError
from andon.jobs.analyze.run import analyze
from andon.jobs.clean.hiding import cells_to_hide
from andon.jobs.clean.run import clean
from andon.report.folder import write_results
from benchmarks.simulated_readings import outages, process_readings, scattered_gaps

N = 600


def with_gaps(values, every=10, start=3):
    return pl.Series(values).clone().scatter(range(start, len(values), every), None)


def spoilt(frame, name, rows, factor=10):
    return frame.with_columns(frame[name].clone().scatter(rows, frame[name].gather(rows) * factor))


@pytest.fixture(scope="module")
def plant():
    rng = np.random.default_rng(0)
    load = rng.normal(size=N)
    return pl.DataFrame(
        {
            "Time": with_gaps([datetime(2024, 3, 14) + timedelta(minutes=i) for i in range(N)], 97),
            "Serial": with_gaps([f"{i:05}" for i in range(N)], 89),
            "Melt [°C]": with_gaps((235 + 5 * load + rng.normal(0, 0.5, N)).round(1)),
            "Pressure": with_gaps((950 + 40 * load + rng.normal(0, 4, N)).astype(int), start=5),
            "Wear": with_gaps(np.maximum(load + rng.normal(0, 0.1, N), 0).round(3), start=7),
            "Noise": with_gaps(rng.normal(50, 1, N).round(2), start=1),
            "Lab": pl.Series((load + 9).round(2)).scatter(np.flatnonzero(np.arange(N) % 5), None),
            "Grade": with_gaps(np.where(load > 0, "high", "low"), start=8),
            "Flag": with_gaps((load > 0.5).astype(int), start=9),
            "Result": with_gaps(np.where(rng.random(N) < 0.1, "Flash", "OK"), 50),
        }
    )


@pytest.fixture(scope="module")
def result(plant):
    return clean(spoilt(plant, "Pressure", [100]), "Result")


def column(result, name):
    return next(entry for entry in result.columns if entry.name == name)


def test_every_change_can_be_undone(plant, result):
    cells = result.cleaned.cast(pl.String).to_dict(as_series=False)
    for row, name, old, new, *_ in result.changes.iter_rows():
        assert cells[name][row - 1] == new != old
        cells[name][row - 1] = old
    assert_frame_equal(pl.DataFrame(cells), spoilt(plant, "Pressure", [100]).cast(pl.String))
    assert (result.gaps_filled, result.gross_errors) == (180, 1)
    assert result.gaps_left == sum(values.null_count() for values in result.cleaned)


def test_values_keep_their_kind(plant, result):
    assert result.cleaned.schema == plant.schema
    assert result.cleaned["Wear"].min() == 0
    assert result.cleaned["Melt [°C]"].equals(result.cleaned["Melt [°C]"].round(1))
    assert result.cleaned["Pressure"][100] == pytest.approx(plant["Pressure"][100], abs=20)


def test_what_is_left_alone_is_named_with_its_reason(plant, result):
    reasons = {entry.column: entry.reason for entry in result.left_alone}
    expected = {"Time": "time", "Serial": "id", "Noise": "estimated", "Lab": "mostly empty"}
    expected |= {"Grade": "may be a result", "Flag": "may be a result", "Result": "result column"}
    assert reasons.keys() == expected.keys()
    for name, word in expected.items():
        assert word in reasons[name]
        assert result.cleaned[name].equals(plant[name])


def test_columns_that_may_be_labels_inform_no_fill(plant, result):
    shuffled = [plant[name].shuffle(1) for name in ("Serial", "Grade", "Flag", "Result")]
    other = clean(spoilt(plant, "Pressure", [100]).with_columns(shuffled), "Result")
    assert_frame_equal(other.changes.drop("id"), result.changes.drop("id"))


def test_options_fill_the_rest(plant):
    cleaned = clean(plant, fill=["grade", "Flag"], fill_all=True, leave="Wear").cleaned
    assert [c.name for c in cleaned if c.has_nulls()] == ["Time", "Serial", "Wear", "Result"]
    assert cleaned.schema == plant.schema
    assert set(cleaned["Flag"]) == {0, 1}
    hot = cleaned["Melt [°C]"] > 235
    assert ((cleaned["Grade"] == "high") == hot).gather_every(10, 8).mean() > 0.85


@pytest.mark.parametrize("target", [None, "Label"])
def test_random_labels_score_chance_after_cleaning(target):
    X = process_readings(N, 8)
    frame = pl.DataFrame(np.where(scattered_gaps(X, 0.4), np.nan, X))
    frame = frame.with_columns(Label=np.random.default_rng(1).integers(2, size=N))
    cleaning = clean(frame, target, fill_all=True)
    assert cleaning.gaps_left == 0
    assert analyze(cleaning.cleaned, "Label", good=0, model="tree").verdict == "unusable"


def test_the_expected_error_is_the_real_one():
    X = process_readings(3000, 6)
    hidden = scattered_gaps(X, 0.1)
    cleaning = clean(pl.DataFrame(np.where(hidden, np.nan, X)))
    real = np.sqrt(((cleaning.cleaned.to_numpy() - X) ** 2).sum(axis=0) / hidden.sum(axis=0))
    for entry, error, values in zip(cleaning.columns, real, X.T, strict=True):
        stated = entry.fill_error
        assert stated.restored == pytest.approx(error, rel=0.25)
        assert stated.constant == pytest.approx(values.std(), rel=0.2)
        assert stated.restored < min(stated.nearest_rows, stated.interpolation) < stated.constant
        assert entry.mean.after == pytest.approx(cleaning.cleaned[entry.name].mean())


def test_hidden_cells_come_in_runs_like_the_real_gaps():
    gaps = np.column_stack(
        [np.arange(4000) % 400 < 20, np.arange(4000) % 50 == 30, *[np.zeros(4000, bool)] * 3]
    )
    hidden = cells_to_hide(gaps, 0.1, np.random.default_rng(0))
    runs = np.diff(hidden, axis=0, prepend=False).sum(axis=0) / 2
    assert not (hidden & gaps).any()
    assert hidden.sum(axis=0)[:2] / runs[:2] == pytest.approx([20, 1], rel=0.25)


def test_order_is_used_where_it_helps_and_times_give_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 2)).cumsum(axis=0)
    frame = pl.DataFrame(np.where(outages(X, 0.1, 3), np.nan, X))
    frame = frame.with_columns(At=np.datetime64("2024-03-14", "ms") + 60_000 * np.arange(N))
    shuffle = rng.permutation(N)
    in_order = clean(frame)
    assert in_order.ordered
    assert not clean(frame[shuffle].drop("At")).ordered
    assert not clean(frame, ordered=False).ordered
    assert_frame_equal(clean(frame[shuffle]).cleaned, in_order.cleaned[shuffle])


def test_rows_sorted_by_the_target_do_not_inform_each_other(plant):
    cleaning = clean(plant.drop("Time").sort("Grade"), "Grade")
    assert not cleaning.ordered
    assert "sorted by the result" in cleaning.order_reason


def test_far_values_that_go_with_defects_stay(plant):
    defects = (plant["Result"] == "Flash") & plant["Pressure"].is_not_null()
    frame = spoilt(plant, "Pressure", defects.arg_true().to_list()[::8][:6], 2)
    frame = spoilt(frame, "Melt [°C]", [(plant["Result"] == "OK").arg_true()[0]])
    assert clean(frame).gross_errors == 1  # Even if the result is not named
    assert clean(frame.drop("Result")).gross_errors == 7
    cleaning = clean(frame, "Result")
    assert (cleaning.gross_errors, cleaning.suspects_left) == (1, 6)
    assert "'Pressure' are mostly in defective parts" in cleaning.warnings[0]
    assert cleaning.cleaned["Pressure"].max() == frame["Pressure"].max()


def test_a_value_that_its_fill_confirms_stays(data):
    changes = clean(data / "gaps" / "water_treatment.data").changes.filter(pl.col("why") != "gap")
    assert changes.height
    assert (changes["old"] != changes["new"]).all()


def test_an_error_that_cannot_be_restored_is_blanked(plant):
    cleaning = clean(spoilt(plant, "Noise", [40]))
    assert cleaning.cleaned["Noise"][40] is None
    assert cleaning.changes.filter(column="Noise").select("row", "new").rows() == [(41, None)]
    assert any("blanked" in note for note in cleaning.notes)
    assert clean(spoilt(plant, "Noise", [40]), criterion="none").gross_errors == 0


def test_a_measured_target_is_protected_too(plant):
    frame = spoilt(plant, "Pressure", [100])
    assert clean(frame, "Pressure").cleaned["Pressure"].equals(frame["Pressure"])


def test_the_papers_recipe_is_one_option_away(plant):
    cleaning = clean(plant, method="paper")
    far = (plant["Noise"] - plant["Noise"].mean()).abs() > 3 * plant["Noise"].std()
    assert (cleaning.criterion, cleaning.ordered) == ("three_sigma", False)
    assert column(cleaning, "Noise").gross_errors == far.sum() > 0
    assert not cleaning.cleaned["Noise"].has_nulls()


def test_a_blank_row_is_a_gap_only_among_bare_readings(plant):
    frame = pl.concat([plant[:300], plant.clear(1), plant[300:]])
    assert set(clean(frame).cleaned.row(300)) == {None}
    assert None not in clean(frame.select("Pressure", "Wear"), fill_all=True).cleaned.row(300)


def drifting_log(blank_rows):
    rng = np.random.default_rng(0)
    X = 50 + rng.normal(size=(600, 1)).cumsum(axis=0) + rng.normal(0, 0.3, (600, 3))
    X[scattered_gaps(X, 0.02) & (np.arange(3) == 0)] = X[blank_rows] = np.nan
    times = np.datetime64("2024-03-14", "ms") + 60_000 * np.arange(600)
    return pl.DataFrame(X.round(2), schema=["a", "b", "c"]).fill_nan(None).with_columns(At=times)


def test_a_stop_stays_blank_but_a_lost_row_is_bridged():
    log = drifting_log([100, *range(200, 400)])
    cleaning = clean(log)
    assert cleaning.cleaned["a"].is_null().arg_true().to_list() == list(range(200, 400))
    assert cleaning.gaps_left == 3 * 200
    assert any("Did not fill 200 rows with no reading" in note for note in cleaning.notes)
    assert clean(log, ordered=False).gaps_left == 3 * 201
    assert clean(log, fill="b").gaps_left == 2 * 200
    assert (forced := clean(log, fill_all=True)).gaps_left == 0
    assert column(cleaning, "a").fill_error.restored < column(forced, "a").fill_error.restored / 2


def test_one_machines_stop_stays_blank_while_the_other_runs():
    log = drifting_log(list(range(200, 300, 2))).with_columns(Press=pl.Series(["A", "B"] * 300))
    assert clean(log, by="Press", ordered=True).gaps_left == 3 * 50


def test_a_long_table_says_that_it_was_sampled():
    X = process_readings(25_000, 2)
    cleaning = clean(pl.DataFrame(np.where(scattered_gaps(X, 0.01), np.nan, X)))
    assert cleaning.gaps_left == 0
    assert any("sample" in note for note in cleaning.notes)


@pytest.mark.parametrize("options", [{}, {"fill_all": True}, {"ordered": True}])
@pytest.mark.parametrize(
    "cells",
    [
        {"a": [1.5]},
        {"a": ["x", None, "y"]},
        {"a": [1.5, None, 2.5, 7.0]},
        {"a": [None, None, 1.5], "b": [None, None, None], "c": ["x", "y", "z"]},
        {"^a$": [1.0, 2.5, None, 4.0, 3.0], "*": [2, None, 6, 8, 1], "row": [3, 3, 3, None, 3]},
        {"a": [1e-200, 3e-200, None, 2e-200] * 5, "b": [1e25, None, -1e25, 5e24] * 5},
    ],
)
def test_odd_tables_keep_their_known_cells(cells, options):
    cleaned = clean(pl.DataFrame(cells), **options).cleaned
    for before, after in zip(cells.values(), cleaned, strict=True):
        assert all(old in (new, None) for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Reslt"}, "Did you mean 'Result'"),
        ({"target": "Result", "fill": "Result"}, "is the result column"),
        ({"fill": "Serial"}, "is an id"),
        ({"fill": "Time"}, "is a time"),
        ({"fill": "Wear", "leave": "wear"}, "both"),
        ({"good": "OK"}, "target="),
        ({"time": "Grade"}, "holds no times"),
        ({"criterion": "sigma"}, "criterion= takes"),
        ({"criterion": "dixon"}, "at most 30"),
        ({"method": "paper", "ordered": True}, "Leave out ordered="),
        ({"seed": -1}, "seed="),
    ],
)
def test_bad_requests_are_explained(plant, options, message):
    with pytest.raises(InputError, match=message):
        clean(plant, **options)


@pytest.mark.parametrize("unit", ["", " ppm"])
def test_a_reading_below_the_detection_limit_is_not_filled(plant, unit):
    cells = [f"{melt}{unit}" for melt in plant["Melt [°C]"].fill_null(235)]
    cells[5], cells[6], cells[7] = f"<0.01{unit}", None, f"> 50{unit}"
    result = clean(plant.select("Melt [°C]", S=pl.Series(cells)), fill_all=True, criterion="none")
    assert result.changes.filter(column="S")["row"].to_list() == [7]
    assert result.cleaned["S"].gather([5, 7]).to_list() == [cells[5], cells[7]]
    assert any("limit" in note for note in result.notes)


def test_the_gap_codes_of_a_stop_are_blanked_although_nothing_is_filled(tmp_path):
    X = process_readings(600, 3).round(2)
    X[200:260] = -200
    cleaning = clean(pl.DataFrame(X))
    assert cleaning.cleaned.null_count().row(0) == (60, 60, 60)
    write_results(cleaning, tmp_path)
    assert "Blanked 180 gap codes." in (tmp_path / "report.html").read_text("utf-8")
