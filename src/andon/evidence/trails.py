"""Tell machines apart by their readings, where their rows are mixed and no column names them.

Slow sensors leave a trail: a row lies near its own machine's last row, and far from those between.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from andon._arrays import Floats, Ints, blocks

_LOOK_BACK = 32  # Rows
_PROBES, _MOST_COLUMNS, _FEWEST_COLUMNS, _FEWEST_ROWS = 300, 30, 2, 200
_NEARER = 0.5
_REACH = 3.0  # In typical steps along a trail
_NEARLY_ALL = 0.9


def unnamed_machines(X: Floats, order: Ints, categories: Sequence[Ints]) -> Ints | None:
    """Number each row's trail, unless there is only one or the categories already name them."""
    if len(X) < _FEWEST_ROWS or (found := _slow_steps(X, order)) is None:
        return None
    columns, steps = found
    before = _predecessors(X[np.ix_(order, columns)] / steps)
    linked = np.flatnonzero(before != np.arange(len(X)))
    if _are_named(linked, before[linked], [codes[order] for codes in categories], len(X)):
        return None
    links = coo_array((np.ones(len(linked)), (linked, before[linked])), shape=(len(X), len(X)))
    trails = np.empty_like(order)
    trails[order] = connected_components(links, directed=False)[1]
    return trails


def _slow_steps(X: Floats, order: Ints) -> tuple[Ints, Floats] | None:
    """The columns that leave trails, and each one's typical step along them.

    The nearest of the last rows must be clearly nearer than the very last, which shows that rows
    are mixed. It must be clearly nearer than the nearest of any rows, which shows that time counts.
    """
    probes = np.linspace(_LOOK_BACK, len(X) - 1, _PROBES).astype(np.int64)
    spread, has_detail = np.empty(X.shape[1]), np.empty(X.shape[1], np.bool_)
    for part in blocks(X.shape[1], _PROBES):
        cells = np.sort(X[order[probes], part], axis=0)
        spread[part] = np.nan_to_num(np.ptp(np.quantile(cells, [0.1, 0.9], axis=0), axis=0))
        has_detail[part] = (np.diff(cells, axis=0) > 0).sum(axis=0) > _LOOK_BACK
    columns = np.flatnonzero((spread > 0) & has_detail)[:_MOST_COLUMNS]
    if len(columns) < _FEWEST_COLUMNS:
        return None

    def nearest(rows: Ints) -> Floats:
        """(probes, columns): the gaps to the one of `rows` that is nearest in most columns."""
        gaps = np.abs(X[order[rows][..., None], columns] - X[order[probes][:, None, None], columns])
        gaps = np.fmin(gaps / spread[columns], 1)
        return np.asarray(gaps[np.arange(_PROBES), np.sqrt(gaps).sum(axis=2).argmin(axis=1)])

    recent = probes[:, None] - np.arange(1, _LOOK_BACK + 1)
    anywhere = np.random.default_rng(0).integers(len(X), size=recent.shape)
    step, last, far = (nearest(rows).mean(axis=0) for rows in (recent, recent[:, :1], anywhere))
    is_slow = (step > 0) & (step < _NEARER * np.minimum(far, _NEARER * last))
    if is_slow.sum() < _FEWEST_COLUMNS:
        return None
    return columns[is_slow], (step * spread[columns])[is_slow]


def _predecessors(points: Floats) -> Ints:
    """The latest row within reach that no other has followed yet; or the row itself."""
    before, is_followed = np.arange(len(points)), np.zeros(len(points), dtype=np.bool_)
    rows = before.copy()
    for lag in range(1, _LOOK_BACK + 1):
        own = rows[rows >= lag]
        own = own[~is_followed[own - lag]]
        distances = np.nan_to_num(np.abs(points[own] - points[own - lag])).mean(axis=1)
        own = own[distances < _REACH]
        before[own], is_followed[own - lag] = own - lag, True
        rows = rows[before[rows] == rows]
    return before


def _are_named(later: Ints, earlier: Ints, categories: Sequence[Ints], n_rows: int) -> bool:
    """Whether each row follows the last one that has its categories."""
    lasting = [own for own in categories if np.mean(own[later] == own[earlier]) > _NEARLY_ALL]
    if not lasting:
        return False
    order, previous = np.lexsort(lasting), np.full(n_rows, -1)
    previous[order[1:]] = order[:-1]
    return bool(np.mean(previous[later] == earlier) > 0.5)
