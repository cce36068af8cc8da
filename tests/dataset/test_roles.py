from datetime import date

import numpy as np
import polars as pl
import pytest

from andon import Table
from andon.dataset.roles import find_roles, roles_by_result

N = 400
rng = np.random.default_rng(0)
rows = np.arange(N)

CASES = {
    "row number": ("n", rows, "id"),
    "shuffled row number": ("n", rng.permutation(N), "id"),
    "serial with skips": ("n", rng.integers(1, 900, N).cumsum(), "id"),
    "shot shared by two cavities": ("n", rows // 2, "id"),
    "shuffled, with a repeated row": ("n", rng.permutation(N).clip(1), "id"),
    "sparse shot numbers": ("Shot", rng.permutation(N) * 9973, "id"),
    "an age in shots": ("Shots since job", (rng.integers(1, 3, N) + 4).cumsum() % 700, "number"),
    "elapsed time": ("t", rows * 0.25, "id"),
    "text serial": ("s", [f"P{n}" for n in rows], "id"),
    "many lots": ("s", [f"L{n}" for n in rng.integers(0, 150, N)], "id"),
    "named lots": ("Lot no.", rng.integers(500, 530, N), "id"),
    "named machines": ("MachineID", rng.integers(1, 6, N), "category"),
    "few materials": ("m", rng.choice(["A", "B"], N), "category"),
    "a tick": ("m", [None, "x"] * (N // 2), "category"),
    "whole readings": ("Batch size", rng.integers(900, 1100, N), "number"),
    "wide whole readings": ("area", rng.integers(0, 10**7, N), "number"),
    "sorted readings": ("p", np.sort(rng.normal(size=N)), "number"),
    "sorted whole readings": ("p", np.sort(rng.normal(90, 8, N).round()), "number"),
    "tool age": ("wear", rows % 60, "number"),
    "wear that only rises": ("Tool wear 2 (VB)", rng.integers(1, 4, N).cumsum(), "number"),
    "a counter that pauses and skips": ("Zyklus", rng.integers(0, 4, N).cumsum(), "id"),
    "a meter": ("Gas [m3]", 3 * rows, "id"),
    "a running total": ("Total weight [kg]", 5 * rows, "id"),
    "lots of a material": ("Lot number acid", rows // 8, "id"),
    "numbered speeds": ("Speed number", rows % 4, "category"),
    "ids that crowd": ("Operator ID", np.random.default_rng(1).normal(500, 30, N).round(), "id"),
    "a counter that pauses": ("Shot count", rng.integers(0, 4, N).cumsum(), "id"),
    "shots of one or two parts": ("n", (rng.random(N) < 0.7).cumsum(), "id"),
    "a hardness": ("Brinell number", rng.integers(150, 250, N), "number"),
    "a coarse hardness": ("Rockwell number", rng.integers(58, 63, N), "category"),
    "a bell under a code's name": ("Falling number", rng.normal(300, 25, N).round(), "number"),
    "codes spread evenly": ("Drawing number", rng.integers(150, 350, N), "id"),
    "codes, the first commonest": ("Error code", rng.geometric(0.05, N), "category"),
    "numbered sensors": ("Pressure sensor no", rng.integers(1, 6, N), "category"),
    "wear that resets": ("Zyklen", (rows * 20 + 7) % 2113, "number"),
    "wear that resets once": ("Zyklen", (rows * 20 + 7) % 5113, "number"),
    "life left": ("Rest", 900.5 - (rows * 7.5) % 811, "number"),
    "a counter that starts a new series": ("n", np.r_[rows[:200] + 5000, rows[:200]], "id"),
    "cavities": ("Nest", rows % 48 + 1, "category"),
    "operators": ("Werker", rng.choice([1041, 1107, 2230, 3310, 4472], N), "category"),
    "alarms": ("Störung", rng.choice([0, 0, 0, 11, 12, 13, 21, 905], N), "category"),
    "settings": ("Soll", rng.choice([180, 185, 200, 220, 260], N), "number"),
    "odd settings": ("Soll", rng.choice([212, 228, 247, 263], N), "number"),
    "a count": ("Stopps", rng.poisson(2, N) + 1, "number"),
    "a reading that is off or full": (
        "v",
        np.r_[[0, 99] * 20, rng.normal(40, 3, N).round()],
        "number",
    ),
    "constant": ("c", [2.5] * (N - 1) + [None], "constant"),
    "empty": ("c", [None] * N, "constant"),
    "dates": ("d", [date(2024, 1, 1 + n % 9) for n in range(N)], "time"),
}


@pytest.mark.parametrize(("name", "values", "kind"), CASES.values(), ids=CASES)
def test_roles(name, values, kind):
    role = find_roles(Table(frame=pl.DataFrame({name: values})))[name]
    assert role.kind == kind
    assert bool(role.reason) != role.is_input


def test_a_declared_role_stands():
    table = Table(frame=pl.DataFrame({"a": rows, "b": rows % 3}), roles={"a": "number", "b": "id"})
    assert [role.kind for role in find_roles(table).values()] == ["number", "id"]


def test_a_code_that_is_nearly_always_one_huge_value():
    frame = pl.DataFrame({"Alarm number": np.r_[np.full(20_000, 1e17), rng.permutation(140)]})
    assert find_roles(Table(frame=frame))["Alarm number"].kind == "id"


@pytest.mark.parametrize(
    ("lots", "is_input"), [(rows // 25, False), (rows % 16, True)], ids=["in turn", "recurring"]
)
def test_named_lots_of_a_file_without_times_are_an_input_only_if_they_recur(lots, is_input):
    outcome = (lots == 7) + np.random.default_rng(0).normal(0, 0.1, N)
    table = Table(frame=pl.DataFrame({"Lot": [f"L{lot}" for lot in lots]}))
    roles = find_roles(table)
    roles |= roles_by_result(table, roles, outcome, None)
    assert roles["Lot"].is_input == is_input
