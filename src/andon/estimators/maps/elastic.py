"""The elastic map as a scikit-learn transformer."""

from andon.estimators.maps.elastic_grid import ElasticGrid
from andon.estimators.maps.transformer import GridMap


class ElasticMap(ElasticGrid, GridMap):
    """An elastic map (Zinovyev and Pitenko, 2000) that takes NaN as a gap. Scale the columns first.

    It minimises the energy

        mean |row - nearest node|^2 + stretching * sum over edges |a - b|^2
                                    + bending * sum over ribs |a - 2b + c|^2

    from the principal plane, so it has nothing random.

    Parameters
    ----------
    shape : (int, int)
        The grid's rows and columns.
    schedule : list of (stretching, bending)
        The stages, from stiff to soft. By default three, scaled so that a grid of any shape
        is equally stiff.
    max_iter : int
        The most steps in a stage.
    tol : float
        A stage ends when a step lowers the energy by less than this share.
    projection : "surface" or "node"
        Whether `transform` gives the nearest point between the nodes, or the nearest node.
    random_state : ignored
        Accepted so that one map can stand in for the other.

    Attributes
    ----------
    nodes_ : (nodes, columns) array
        In the input's units, row by row of the grid.
    energies_ : list of arrays
        For each stage, the energy at its start and after each step.
    n_iter_ : int
        The steps of all stages.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 200)
    >>> fitted = ElasticMap(shape=(1, 15)).fit(np.column_stack([x, x**2]))
    >>> fitted.inverse_transform(fitted.transform([[0.5, np.nan]])).round(1).tolist()
    [[0.5, 0.3]]
    """
