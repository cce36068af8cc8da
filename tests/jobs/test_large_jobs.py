"""What keeps `update`, `map` and `activity` quick must not cost them their answers."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import andon
from andon.estimators.maps import nearest
from andon.estimators.neural.layers import Network
from andon.estimators.neural.learner import NetworkLearner
from andon.jobs.update.corrections import Misses, slopes


def test_a_changed_slope_is_found_among_hundreds_of_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 700))
    values = 2 * X[:, 650] + rng.normal(0, 0.5, 400)
    X[rng.random(X.shape) < 0.02] = np.nan
    model = SimpleNamespace(inputs=[SimpleNamespace(low=-3, high=3, categories=())] * 700)
    line = slopes(model, Misses(X, np.arange(400), values, np.ones(400)), None, 0)
    line.check(700, 1)
    effects = line.predict(np.eye(700)) - line.predict(np.zeros((1, 700)))
    assert effects[:, 0] == pytest.approx(2 * np.eye(700)[650], abs=0.4)


def parts(seed, cause):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(900, 4))
    is_bad = X[:, cause] + rng.normal(0, 0.3, 900) > 1
    return pl.DataFrame(X.round(3)).with_columns(Result=np.where(is_bad, "Flash", "OK"))


def test_a_new_cause_is_learnt_with_one_training_a_fold(monkeypatch):
    old, trainings = andon.analyze(parts(0, cause=0), "Result").model, []
    learn_more = NetworkLearner.learn_more
    monkeypatch.setattr(
        NetworkLearner, "learn_more", lambda *given: trainings.append(1) or learn_more(*given)
    )
    new, later = andon.update(old, parts(1, cause=3)).model, parts(2, cause=3)
    n_networks = sum(isinstance(member, Network) for member in old.predictor.members)
    assert len(trainings) == n_networks * (5 + 1)
    hits = [(model.predict(later)["prediction"] == later["Result"]).mean() for model in (old, new)]
    assert hits[0] < 0.75 < 0.85 < hits[1]


def test_a_search_that_keeps_only_some_blocks_counts_every_row(monkeypatch):
    monkeypatch.setattr(nearest, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(nearest, "_MOST_KEPT_CELLS", 400)
    X = np.arange(300.0)[:, None]
    search = nearest.Search(X, np.zeros(1), 2)
    for _ in range(2):
        tally = search.tally(np.array([[0.0], [199.0]]))
        assert tally.totals.tolist() == [[sum(range(100))], [sum(range(100, 300))]]


def test_map_and_activity_do_not_load_scikit_learn():
    modules = "jobs.map.run", "jobs.activity.run", "estimators.neural.regression"
    code = f"import sys, andon.{', andon.'.join(modules)}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
