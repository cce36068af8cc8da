"""The searches that work piece by piece, against the same sums done whole."""

import tracemalloc
import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

import andon
from andon._excerpts import excerpt
from andon.dataset.dataset import read_dataset
from andon.estimators.bins import find_bins
from andon.evidence import importance
from andon.evidence.additive_columns import Column, Signals, best_pair, count_pairs
from andon.evidence.folds import plan_split
from andon.evidence.measured_drivers import find_drivers
from andon.evidence.measured_inputs import prepare_measured
from andon.evidence.study import prepare
from andon.evidence.training import training_set
from andon.jobs.analyze.options import AnalyzeOptions
from andon.model.kinds import KINDS


def readings(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(100, 10, (n_rows, n_columns)).round(1)
    return rng, X


def table(X, **results):
    return pl.DataFrame(X, orient="row").fill_nan(None).with_columns(**results)


def dataset_of(frame, target):
    return read_dataset(frame, AnalyzeOptions(source=frame, target=target), measured="maybe")


def test_a_signal_is_ranked_by_its_cosine_with_what_is_left_and_that_of_their_steps():
    rng, X = readings(400, 2)
    X[::9, 0], X[:, 1] = np.nan, rng.integers(0, 3, 400)
    strata, order, left = rng.integers(0, 2, 400), rng.permutation(400), rng.normal(size=400)
    left -= np.array([left[strata == k].mean() for k in (0, 1)])[strata]
    signals = Signals([Column(0, X[:, 0], False), Column(1, X[:, 1], True)], strata, order)
    assert signals.owners.tolist() == [0] * 5 + [1] * 3
    assert_allclose(signals.allowances, np.array([0.6, *[0.1] * 4, *[1 / 3] * 3]) / 2)
    ranks = np.nan_to_num((rankdata(X[:, 0], nan_policy="omit") - 0.5) / 355 - 0.5)
    assert_allclose(
        signals[0], ranks - np.array([ranks[strata == k].mean() for k in (0, 1)])[strata]
    )
    in_time = np.array([signals[k][order] for k in range(8)])
    for found, own, sought in zip(
        signals.likeness(left),
        (in_time, np.diff(in_time)),
        (left[order], np.diff(left[order])),
        strict=True,
    ):
        assert_allclose(found, np.abs(own @ sought) / np.linalg.norm(own, axis=1))


@pytest.mark.parametrize("pair", [(3, 7), (5, 590), (300, 301), (511, 512)])
def test_the_best_pair_is_found_among_many_columns(pair):
    _, X = readings(200, 600)
    columns = [Column(j, own, False) for j, own in enumerate(X.T)]
    left = (X[:, pair[0]] - 100) * (X[:, pair[1]] - 100)
    assert best_pair(columns, left - left.mean()) == [(pair[0], 0), (pair[1], 0)]
    assert count_pairs(columns) == 600 * 599 // 2


def test_two_sensors_that_never_run_together_do_not_hide_a_joint_effect():
    rng, X = readings(600, 5)
    X[:300, 0], X[300:, 1] = np.nan, np.nan
    size = 20 + 0.01 * (X[:, 3] - 100) * (X[:, 4] - 100) + rng.normal(0, 0.3, 600)
    result = andon.analyze(table(X, size=size.round(2)), "size", model="linear")
    driver = result.measurement.drivers[0]
    assert {driver.column, driver.partner} == {"column_3", "column_4"}


def test_the_search_for_drivers_takes_less_than_three_times_the_table():
    rng, X = readings(1000, 600)
    dataset = dataset_of(table(X, size=(X[:, 7] / 10 + rng.normal(size=1000)).round(2)), "size")
    study = prepare_measured(dataset, dataset.measurement)
    history = plan_split(study, "auto", 0).history
    tracemalloc.start()
    drivers = find_drivers(study, study.values, history, "", False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [driver.column for driver in drivers] == ["column_7"]
    assert peak < 3 * X.nbytes


def test_the_table_is_freed_before_a_measurement_is_learnt(monkeypatch):
    from andon.jobs.analyze import run

    rng, X = readings(200, 3)
    tables, alive = [], []

    def read(*arguments, **options):
        dataset = read_dataset(*arguments, **options)
        tables.append(weakref.ref(dataset.table.frame))
        return dataset

    def progress(step, done, total):
        if step == "Training and testing":
            alive.append(tables[0]() is not None)

    monkeypatch.setattr(run, "read_dataset", read)
    frame = table(X, size=(X[:, 0] / 10 + rng.normal(size=200)).round(2))
    andon.analyze(frame, "size", lower=8, upper=12, model="linear", progress=progress)
    assert alive
    assert not any(alive)


def test_a_wrong_reading_leaves_the_study_that_a_blank_would():
    rng, X = readings(300, 3)
    size, blank = (X[:, 0] / 10 + rng.normal(size=300)).round(2), X.copy()
    rows = [40, 110, 170, 250]
    X[rows, 1], blank[rows, 1] = 100 * X[rows, 1], np.nan
    datasets = (dataset_of(table(own, size=size), "size") for own in (X, blank))
    ours, theirs = (prepare_measured(own, own.measurement) for own in datasets)
    assert_array_equal(ours.X, theirs.X)
    assert (ours.inputs, ours.notes[:-1]) == (theirs.inputs, theirs.notes)
    assert "4 readings of 'column_1'" in ours.notes[-1]


def test_importance_is_the_same_in_blocks_and_with_kept_bins(monkeypatch):
    rng, X = readings(300, 50)
    result = np.where(X[:, 4] + rng.normal(0, 5, 300) > 108, "Flash", "OK")
    dataset = dataset_of(table(X, result=result), "result")
    study = prepare(dataset, dataset.classes)
    fold = plan_split(study, "auto", 0).folds[0]
    data = training_set(study, fold.train, True)
    blend = KINDS["committee"].learner(0).learn(data)
    members = (KINDS[name].learner(0).learn(data) for name in ("bayes", "forest", "tree"))
    blend = replace(blend, members=tuple(members), weights=np.ones(3) / 3)
    with monkeypatch.context() as patch:
        patch.setattr(importance, "_recoding_only", lambda columns, predictor, X: predictor)
        plain = importance.permutation_importance(blend, study, fold, 0)
    monkeypatch.setattr(importance, "LARGE_BLOCK", 50 * 170)
    ours = importance.permutation_importance(blend, study, fold, 0)
    assert_allclose(ours.sums, plain.sums, atol=1e-12)
    assert ours.sums.sum(axis=(0, 2)).argmax() == 4


def test_an_excerpt_of_an_excerpt_gets_the_bins_of_a_copy():
    rng, X = readings(30_000, 4)
    X[:, 1], X[:, 2] = np.nan, rng.integers(0, 5, 30_000)
    first, second = np.arange(5, 30_000), np.arange(0, 29_000, 2)
    copy, ours = X[first][second], excerpt(excerpt(X, first), second)
    categorical = np.arange(4) == 2
    bins = [find_bins(own, np.ones(len(own)), categorical, "quantile", 31) for own in (copy, ours)]
    assert_array_equal(bins[0].points, bins[1].points)
    assert_array_equal(bins[0].codes(copy), bins[0].codes(ours))


def test_bins_side_by_side_are_those_of_the_joined_table():
    _, X = readings(500, 3)
    X[:, 0] = X[:, 0] > 100
    whole, first, rest = (
        find_bins(own, np.ones(500), np.zeros(own.shape[1], bool), "quantile", 20)
        for own in (X, X[:, :1], X[:, 1:])
    )
    assert_array_equal(first.beside(rest).points, whole.points)


def test_an_excerpt_reads_as_a_copy_does_and_cannot_be_written():
    _, X = readings(9, 3)
    ours, copy = excerpt(X, np.array([7, 2, 4])), X[[7, 2, 4]]
    for use in (
        np.isnan,
        np.fmax.reduce,
        list,
        lambda own: own == copy,
        lambda own: np.ones(3) @ (1 - own),
        lambda own: np.vstack([own, own.T]),
        lambda own: own.take(np.array([2, 0]), axis=1),
        lambda own: own[np.array([True, False, True])],
    ):
        assert_array_equal(use(ours), use(copy))
    with pytest.raises(TypeError):
        ours += 1
