import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from andon import InputError, NeuroFuzzyClassifier
from andon.estimators.base import TrainingSet
from andon.estimators.bins import find_bins
from andon.estimators.neurofuzzy import tuning
from andon.estimators.neurofuzzy.coding import code_table, informativeness, rank_by_kinship
from andon.estimators.neurofuzzy.prototypes import find_prototypes
from andon.simulation.moulding import CAUSES, moulding_shots

PAPER = {
    "max_conditions": None,
    "max_rules": None,
    "tune": False,
    "shuffle": False,
    "binning": "width",
    "relevance": "paper",
}
NUMBER = r"(-?[\d.]+)"


def training_set(X, y):
    X, y = np.array(X, dtype=float), np.array(y)
    return TrainingSet(
        X, y, np.ones(len(y)), np.ones(y.max() + 1), np.zeros(X.shape[1], dtype=bool)
    )


def membership(term, x):
    if np.isnan(x):
        return float(re.search(f"blank {NUMBER}", term)[1])
    if category := re.match(f"'{NUMBER}'", term):
        return float(x == float(category[1]))
    degree = 1.0
    if rise := re.search(f"over {NUMBER}(?:, fully from {NUMBER})?", term):
        degree = (
            np.interp(x, list(map(float, rise.groups())), [0, 1]) if rise[2] else x > float(rise[1])
        )
    if fall := re.search(f"(?:under {NUMBER}, fully )?up to {NUMBER}", term):
        down = (
            np.interp(x, [float(fall[2]), float(fall[1])], [1, 0])
            if fall[1]
            else x <= float(fall[2])
        )
        degree = min(degree, down)
    return degree


def by_the_printed_rules(text, row):
    """Read the rules as a person would, knowing nothing of the model."""
    legend, *rules = text.split("\n\n")
    best, answer = -np.inf, None
    for rule in rules:
        *conditions, outcome = rule.splitlines()
        earned = [0]
        for line in conditions:
            column, terms, points = re.fullmatch(r"\w+ x(\d+) is (.*) \[\+(.*)\]", line).groups()
            entries = (entry.partition(" x ") for entry in terms.split(" OR "))
            met = max(
                membership(term, row[int(column)]) * float(value or 1) for term, _, value in entries
            )
            earned.append(float(points) * met)
        label, base = re.fullmatch(r"\w+ (.*) \[base (.*)\]", outcome).groups()
        points = float(base) + (max if "best condition" in legend else sum)(earned)
        best, answer = (points, label) if points > best + 1e-9 else (best, answer)
    return answer


def mixed_table(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(80, 3, n_rows), rng.normal(0, 0.01, n_rows), rng.integers(0, 3, n_rows)]
    y = np.select(
        [np.abs(X[:, 0] - 80) > 4, (X[:, 1] > 0.003) & (X[:, 2] == 1)], ["hot", "sink"], "ok"
    )
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"tune": False},
        {"coding": "column"},
        {"max_conditions": None, "tune": False},
        {"max_conditions": None, "weigh": ("terms", "columns", "rules"), "over_columns": "max"},
    ],
    ids=str,
)
def test_the_printed_rules_are_the_model(variant):
    model = NeuroFuzzyClassifier(n_intervals=4, categorical_features=[2], random_state=0, **variant)
    text, new = model.fit(*mixed_table(0, 300)).describe(), mixed_table(1, 150)[0]
    assert [by_the_printed_rules(text, row) for row in new] == model.predict(new).tolist()
    assert len(set(model.predict(new))) > 1


def test_the_rules_for_simulated_shots_are_the_planted_causes():
    shots = moulding_shots()
    names = shots.columns[3:11]
    model = NeuroFuzzyClassifier(class_weight="balanced", random_state=0)
    rules = model.fit(shots[names].to_numpy(), shots["Defect"]).describe(names).split("\n\n")
    for defect, cause in CAUSES.items():
        own = "".join(rule for rule in rules if f"THEN {defect}" in rule)
        named = {
            f"{level} {name}"
            for name, level in re.findall(r"(?:IF|AND) (.*) \[.*\] is (?:very )?(\w+)", own)
        }
        assert named == set(cause.split(" with "))


def test_rules_stay_within_their_limits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    model = NeuroFuzzyClassifier(n_intervals=3, max_rules=2, max_conditions=3, random_state=0)
    rules = model.fit(X, np.abs(X).sum(axis=1) + X.sum(axis=1) > 8).predictor_
    assert np.bincount(rules.rule_class).max() <= 2
    assert np.diff(rules.rule_start).max() == 3


def test_prototypes_by_hand():
    bits = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1.0]])
    # The third row joins the first. The fourth is nearer to the other class, so it starts anew.
    found = find_prototypes(bits, np.array([0, 1, 0, 0]), np.ones(4), np.array([5, 5]))
    assert found.values.tolist() == [[1, 0, 0.5], [0, 1, 1], [0, 1, 0]]
    assert (found.label.tolist(), found.weight.tolist()) == ([0, 0, 1], [2, 1, 1])


def test_informativeness_by_hand():
    bits = np.array([[1, 1], [1, 0], [0, 1], [0, 0], [0, 1], [0, 0]], dtype=bool)
    data = training_set(bits, [0, 0, 1, 1, 2, 2])
    counts = bits.T @ np.eye(3)[data.labels]
    assert_allclose(informativeness(counts, data, "paper"), [2, 1])
    assert_allclose(informativeness(counts, data, "separation"), [8 / 3, 0])


def test_kinship_puts_alike_columns_together():
    codes = np.array([[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 1, 0]], dtype=np.uint8)
    assert rank_by_kinship(codes, np.arange(3)) == [0, 2, 1]


@pytest.mark.parametrize(
    ("cumulative", "bits"),
    [(False, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]), (True, [[0, 0], [1, 0], [1, 1]])],
)
def test_codings_with_idle_and_duplicate_columns_pruned(cumulative, bits):
    data = training_set(
        [[0, 0, 5], [0, 0, 6], [1, 10, 5], [1, 10, 6], [2, 20, 5], [2, 20, 6]], [0, 0, 1, 1, 2, 2]
    )
    bins = find_bins(data.X, data.weights, data.categorical, "width", 3)
    code = code_table(
        data, bins, cumulative=cumulative, relevance="separation", least=0, most_columns=9
    )
    assert (code.columns.tolist(), code.bits[::2].tolist()) == ([0], bits)


def test_the_papers_inference_by_hand():
    X, y = [[0, 0], [0, 0], [0, 1], [1, 1]], [10, 10, 10, 20]
    # Class 10 is one prototype: always low in x0, and low in x1 in two rows of three.
    mean = NeuroFuzzyClassifier(**PAPER, n_intervals=2, weigh=()).fit(
        [[0, 0], [0, 0], [0, 1], [1, 2]], y
    )
    assert_allclose(mean.predictor_.class_points(np.array([[0.0, 2.0]])), [[1, 0]])
    most = NeuroFuzzyClassifier(**PAPER, n_intervals=2, over_columns="max", weigh=()).fit(X, y)
    assert_allclose(most.predictor_.class_points(np.array([[1.0, 0.0]])), [[2 / 3, 1]])
    assert most.predict_centre([[1, 0]]) == pytest.approx((10 * 2 / 3 + 20) / (5 / 3))


@pytest.mark.parametrize(
    "variant",
    [{}, {"max_conditions": None}, {"max_conditions": None, "over_columns": "max"}],
    ids=str,
)
def test_tuning_follows_the_numerical_gradient(variant, monkeypatch):
    checked = []

    def check(loss, start, *_):
        point = start + np.random.default_rng(0).uniform(0, 0.05, len(start))
        slopes = [
            (loss(point + n)[0] - loss(point - n)[0]) / 2e-7 for n in np.eye(len(start)) * 1e-7
        ]
        assert_allclose(loss(point)[1], slopes, rtol=1e-3, atol=1e-3)
        checked.append(len(start))
        return start

    monkeypatch.setattr(tuning, "descend", check)
    X, y = mixed_table(0, 80)
    NeuroFuzzyClassifier(n_intervals=3, max_rules=1, random_state=0, **variant).fit(X[:, :2], y)
    assert checked[0] >= 4


def test_the_chosen_l_is_the_smallest_that_does_the_job():
    x = np.random.default_rng(0).random((900, 1))
    step, stripes = (
        NeuroFuzzyClassifier(random_state=0).fit(x, y) for y in (x[:, 0] > 0.5, x[:, 0] * 4 % 2 > 1)
    )
    assert step.n_intervals_ == 2
    assert stripes.n_intervals_ >= 4
    assert stripes.score(x, x[:, 0] * 4 % 2 > 1) > 0.95
    assert step.generalisation_ == 900 / step.predictor_.n_parameters > 100


def test_the_maximum_needs_the_papers_rules():
    with pytest.raises(InputError, match="max_conditions=None"):
        NeuroFuzzyClassifier(over_columns="max").fit([[0], [1]], [0, 1])
