import numpy as np
import pytest

from andon._wording import number, numbers


@pytest.mark.parametrize("digits", [3, 4, 8, 13])
def test_a_column_is_worded_as_its_single_values(digits):
    rng = np.random.default_rng(digits)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-2, 13, 500)
    values = np.append(values[np.abs(values) > 1e-4], [0, -0.0, 1, 10, 999.9996, 0.1])
    assert numbers(values, digits).to_list() == [number(value, digits) for value in values]


@pytest.mark.filterwarnings("error")
def test_extreme_values_stay_numbers():
    values = np.array([1.7e308, -1e15, 1e-30])
    assert numbers(values, 4).cast(float).to_list() == pytest.approx(values, rel=1e-3, abs=0)
