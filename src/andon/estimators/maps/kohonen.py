"""Kohonen's map as a scikit-learn transformer."""

from andon.estimators.maps.kohonen_grid import KohonenGrid
from andon.estimators.maps.transformer import GridMap


class KohonenMap(KohonenGrid, GridMap):
    """A self-organising map (Kohonen, 1982) that takes NaN as a gap. Scale the columns first.

    Parameters
    ----------
    shape : (int, int)
        The grid's rows and columns.
    n_epochs : int
        Passes over the rows.
    solver : "online" or "batch"
        Move the nodes a little after every row; or once per pass, to weighted means.
    neighbourhood : "gaussian", "box" or "winner"
        Which nodes a row pulls besides its nearest. With "winner", none: winner takes all.
    radius, final_radius : float
        The neighbourhood's reach in grid steps, at the start and the end. `radius` is by
        default a quarter of the longer side. A larger `final_radius` gives a smoother map, with
        less topographic and more quantisation error.
    learning_rate : float
        The online solver's first step, as a share of the way to the row.
    mending : float
        Where a row's two nearest nodes do not touch, the online solver also pulls the winner's
        best neighbour, by this share of the winner's step. 0 gives Kohonen's own rule.
    init : "pca" or "random"
        Start on the first two principal components, or on random rows.
    random_state : int, RandomState or None
        Used by the random start and for the online solver's order of rows.

    Attributes
    ----------
    nodes_ : (nodes, columns) array
        In the input's units, row by row of the grid.

    Examples
    --------
    >>> import numpy as np
    >>> X = [[0, 0], [0, 2], [10, 10], [10, np.nan]]
    >>> fitted = KohonenMap(shape=(1, 2), solver="batch", neighbourhood="winner").fit(X)
    >>> fitted.nodes_.tolist()
    [[0.0, 1.0], [10.0, 10.0]]
    >>> fitted.predict([[np.nan, 9]]).tolist()
    [1]
    """
