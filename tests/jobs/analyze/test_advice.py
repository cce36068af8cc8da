import numpy as np
import polars as pl
import pytest

import andon
from andon.simulation.moulding import CAUSES, moulding_shots
from benchmarks.advice import stated_and_fresh
from benchmarks.simulated_box import SAFE_BOX, boxed_process

MELT = "Melt temperature [°C]"


def analyze(frame, target="Result", **options):
    return andon.analyze(frame, target, **{"model": "tree"} | options)


def inside(frame, limits):
    tests = [pl.col(limit.column) > limit.above for limit in limits if limit.above is not None]
    tests += [pl.col(limit.column) <= limit.up_to for limit in limits if limit.up_to is not None]
    return frame.select(pl.all_horizontal(tests)).to_series().to_numpy()


@pytest.fixture(scope="module")
def shots():
    return andon.analyze(moulding_shots(), "Defect")


@pytest.mark.parametrize("seed", range(4))
def test_the_window_finds_a_known_box_and_its_rate_holds(seed):
    window = (result := analyze(boxed_process(4000, seed))).window
    assert {limit.column for limit in window.limits} == set(SAFE_BOX)
    for limit in window.limits:
        low, high = SAFE_BOX[limit.column]
        assert (limit.above, limit.up_to) == pytest.approx((low, high), abs=0.1 * (high - low))
    fresh = boxed_process(50_000, seed + 100)
    kept = inside(fresh, window.limits)
    assert (
        window.inside.interval[0]
        <= (fresh["Result"] == "NOK").to_numpy()[kept].mean()
        <= window.inside.interval[1]
    )
    assert kept.mean() == pytest.approx(window.share_kept, abs=0.05)
    assert (result.model.predict(fresh)["outside_window"].is_null().to_numpy() == kept).all()


def test_predict_names_the_broken_limits():
    part = boxed_process(1, 0).with_columns(Temperature=243.5, Pressure=900, Dwell=None)
    broken = analyze(boxed_process(3000, 0)).model.predict(part)["outside_window"].item()
    assert broken.startswith("Temperature is 243.5 but should be over 21")
    assert ";" not in broken


def test_settings_confine_the_window():
    frame = boxed_process(3000, 0)
    assert [limit.column for limit in analyze(frame, settings="dwell,Idle 1").window.limits] == [
        "Dwell"
    ]
    assert "settings=" in analyze(frame, settings=["Idle 2"]).no_window_because


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_labels_give_no_rule_and_no_window(seed):
    result = analyze(boxed_process(1000, seed).with_columns(pl.col("Result").shuffle(seed)))
    assert (result.rules, result.window, result.model.window) == ((), None, None)
    assert result.no_window_because


def test_the_window_is_refused_with_a_reason():
    frame = boxed_process(2000, 0)
    unnamed = analyze(frame.with_columns(pl.col("Result").replace({"OK": "A", "NOK": "B"})))
    assert "good=" in unnamed.no_window_because
    assert unnamed.rules
    few = frame[:300].with_columns(Result=pl.col("Temperature") > 242)
    assert "collect more parts" in analyze(few).no_window_because


def test_rules_name_the_planted_causes_in_round_numbers_that_hold(shots):
    fresh = moulding_shots(40_000, seed=7)
    assert {rule.defect for rule in shots.rules} == set(CAUSES)
    for rule in shots.rules:
        assert all(limit.column.split(" [")[0] in CAUSES[rule.defect] for limit in rule.conditions)
        assert all((limit.above or limit.up_to) % 0.5 == 0 for limit in rule.conditions)
        rate = (fresh["Defect"] == rule.defect).to_numpy()[inside(fresh, rule.conditions)].mean()
        assert rule.held_out.interval[0] - 0.05 < rate < rule.held_out.interval[1] + 0.05
        assert 2 <= rule.occasions <= moulding_shots()["Time"].dt.date().n_unique()


def test_a_rule_seen_on_one_day_is_marked_or_left_out():
    rng, day = np.random.default_rng(0), np.arange(2000) // 100
    x = rng.normal(size=2000) + 6 * (np.isin(day, (2, 9, 15)) & (np.arange(2000) % 100 < 30))
    frame = pl.DataFrame({"time": np.datetime64("2024-03-14") + day, "x": x, "Result": x > 3.5})
    rules = analyze(frame).rules
    assert all(rule.caution == "may be one incident" for rule in rules if rule.occasions == 1)
    assert all(rule.occasions <= 3 for rule in rules)


def test_a_law_of_two_columns_is_found_as_such():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"Torque": rng.uniform(10, 70, 3000), "Speed": rng.uniform(500, 2000, 3000)}
    )
    (rule,) = analyze(frame.with_columns(Result=pl.col("Torque") * pl.col("Speed") > 90_000)).rules
    assert [(limit.column, limit.above) for limit in rule.conditions] == [
        ("Torque × Speed", 90_000)
    ]


def test_costs_move_the_decision_and_are_counted():
    frame, fresh = moulding_shots(), moulding_shots(20_000, seed=3)
    result = andon.analyze(frame, "Defect", miss_cost=2, alarm_cost=6)
    costs, found = result.costs, result.detection
    assert costs.flag_from == result.flagging.always_above == 0.75
    assert costs.with_model == pytest.approx(
        (2 * (found.defects - found.caught) + 6 * found.false_alarms) / 4
    )
    assert (costs.passing_all, costs.rejecting_all) == pytest.approx(
        (2 * found.defects / 4, 6 * found.good_parts / 4)
    )
    scored = result.model.predict(fresh).drop_nulls("prediction")
    flagged, bad = ((scored[name] != "-").to_numpy() for name in ("prediction", "Defect"))
    assert (flagged == (scored["defect_probability"].to_numpy() >= 0.75)).all()
    assert 1000 * (2 * (bad & ~flagged) + 6 * (flagged & ~bad)).mean() == pytest.approx(
        costs.with_model, rel=0.2
    )


def test_the_trade_off_runs_from_nothing_to_everything(shots):
    caught = [point.share_caught for point in shots.trade_offs]
    assert caught == sorted(caught)
    assert caught[0] < 0.01
    assert (caught[-1], shots.trade_offs[-1].false_alarms_per_1000) == (1, 1000)


def test_the_control_chart_marks_a_bad_day_alone():
    rng, day = np.random.default_rng(0), np.arange(6000) // 200
    bad = rng.random(6000) < np.where(day == 11, 0.2, 0.03)
    frame = pl.DataFrame(
        {"time": np.datetime64("2024-03-14") + day, "x": rng.random(6000), "Result": bad}
    )
    chart = analyze(frame).control_chart
    assert (chart.period, len(chart.periods), chart.centre) == ("day", 30, bad.mean())
    assert [period.start.day for period in chart.periods if period.out_of_control] == [25]


@pytest.mark.parametrize("n_parts", [40, 200, 5000])
def test_drift_is_quiet_on_the_same_process(shots, n_parts):
    steady = analyze(boxed_process(2000, 0)).model
    assert not any(steady.drift(boxed_process(n_parts, seed)) for seed in range(1, 21))
    assert sum(bool(shots.model.drift(moulding_shots(n_parts, seed))) for seed in range(1, 21)) <= 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("Pressure") + 60, "is higher: typically 9"),
        ((pl.col("Pressure") - 920) * 2.5 + 920, "varies more"),
        (pl.when(pl.col("Dwell") > 3.85).then("Pressure"), "is blank in"),
    ],
)
def test_drift_names_the_column_that_moved(change, words):
    (drift,) = analyze(boxed_process(2000, 0)).model.drift(
        boxed_process(400, 1).with_columns(change)
    )
    assert drift.column == "Pressure"
    assert words in drift.finding


def test_drift_sees_a_new_mix_of_categories(shots):
    (drift,) = shots.model.drift(moulding_shots(300, 1).with_columns(Material=pl.lit("PP-B")))
    assert drift.finding.startswith("is 'PP-B' in 100%")


def test_the_rules_for_ai4i_name_its_published_failure_modes(data):
    rules = andon.analyze(data / "classify/ai4i.csv", "Machine failure").rules
    texts = [" ".join(limit.column for limit in rule.conditions) for rule in rules]
    for words in (("Air temp", "Process temp", "speed"), ("Torque", "speed"), ("wear", "Torque")):
        assert any(all(word in text for word in words) for text in texts)


def test_the_rate_to_expect_is_nearer_to_fresh_parts_than_the_count():
    found = [entry for seed in range(8) for entry in stated_and_fresh("Three slopes", seed)]
    for what in ("Window", "Rule"):
        own = [(rate, fresh) for kind, rate, fresh in found if kind == what]
        counted, expected = np.mean([(r.rate - f, r.expected - f) for r, f in own], axis=0)
        assert abs(expected) < abs(counted)
        assert np.mean([r.interval[0] <= f <= r.interval[1] for r, f in own]) > 0.85


def test_a_limit_that_removes_many_of_the_remaining_defects_stays():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 100, (2, 3000))
    bad = (a > 50) | (b > 98) | (rng.random(3000) < 0.02)
    limits = analyze(pl.DataFrame({"a": a, "b": b, "Result": bad}), good="false").window.limits
    assert {limit.column: limit.up_to for limit in limits} == {"a": 50, "b": 98}


def test_a_law_is_found_although_it_fails_only_four_parts_in_five():
    rng = np.random.default_rng(0)
    torque, wear = rng.uniform(10, 70, 4000), rng.uniform(0, 250, 4000)
    bad = (torque * wear > 9000) & (rng.random(4000) < 0.82)
    (rule,) = analyze(pl.DataFrame({"Torque": torque, "Wear": wear, "Result": bad})).rules
    assert [(limit.column, limit.above) for limit in rule.conditions] == [("Torque × Wear", 9000)]


def test_no_limit_rests_on_another_flag_hiding_the_defect():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 100, (2, 2000))
    frame = pl.DataFrame({"a": a, "b": b, "Crack": (a > 80) * 1, "Dent": (b > 70) * 1})
    rules = analyze(frame, ["Crack", "Dent"]).rules
    found = {rule.defect: [limit.column for limit in rule.conditions] for rule in rules}
    assert (found["Crack"], found["Dent"]) == (["a"], ["b"])


def test_defects_all_through_a_file_of_one_day_are_not_one_incident():
    x = np.random.default_rng(0).normal(size=1500).round(2)
    times = np.datetime64("2024-03-14T06", "ms") + 30_000 * np.arange(1500)
    rules = analyze(pl.DataFrame({"time": times, "x": x, "Result": x > 1.3})).rules
    assert [(rule.occasions, rule.caution) for rule in rules] == [(1, "")]
