"""The forecaster as a scikit-learn estimator."""

from sklearn.utils.validation import check_is_fitted

from andon.estimators.forecast.learner import METHODS as METHODS
from andon.estimators.forecast.learner import ForecastLearner
from andon.estimators.forecast.learner import NoRhythmWarning as NoRhythmWarning
from andon.estimators.scikit import GapTolerantEstimator


class Forecaster(ForecastLearner, GapTolerantEstimator):
    """Forecast a series with a weekly rhythm from two weeks of it or more.

    Parameters
    ----------
    bins_per_day : int
        96 for quarter hours, 24 for hours.
    method : str
        "auto" blends weekly profiles by how they have lately done. "last_week", "median" (of
        four weeks) and "yesterday" are baselines. "network" and "kohonen" are the sliding
        windows of Šimon (2013), fed their own output.
    bounds : (low, high) or None
        What is possible, such as (0, 900) for the seconds in a quarter hour. By default a series
        that was never negative stays so, and one that keeps hitting its maximum stays below it.
    window : int or None
        The bins in a window, after compression. By default a day and a half.
    idle_hours : float or None
        Hours that are always idle shrink to one bin per so many. None keeps them.
    training_weeks, max_epochs : int
        How many of the last weeks a window method learns from, and the network's epochs.
    shape : (int, int)
        The Kohonen map's grid.
    random_state : int, RandomState or None
        For the network's first weights.

    Attributes
    ----------
    rhythm_ : "weekly", "daily" or "none"
        With "none", `fit` also warns.

    Examples
    --------
    >>> week = [8, 8, 8, 8, 6, 0, 0]
    >>> forecaster = Forecaster(bins_per_day=1).fit(3 * week)
    >>> forecaster.predict(7, calendar=[0, 1, 0, 0, 0, 0, 0]).round(1)
    array([8., 0., 8., 8., 6., 0., 0.])
    """

    def _check_fitted(self) -> None:
        check_is_fitted(self)
