"""Train a map on a sample of the rows, then place every row on it, a block at a time."""

import math
from dataclasses import dataclass

import numpy as np

from andon._arrays import Floats, Ints, Mask, blocks
from andon._progress import Progress
from andon.errors import InputError
from andon.estimators.maps.elastic_grid import ElasticGrid
from andon.estimators.maps.grid import Grid, Shape
from andon.estimators.maps.kohonen_grid import KohonenGrid
from andon.estimators.maps.nearest import Match, membership
from andon.jobs.map.options import Method
from andon.jobs.map.space import Space
from andon.messages import counted

UNPLACED = -1
_FEWEST_ROWS = 10
_SAMPLE_ROWS = 30_000
_BLOCK_CELLS = 2**21
_SHOWINGS = 200_000  # Rows shown to a Kohonen map, over all its epochs
_FINAL_RADIUS = 0.6  # Smooth enough that neighbouring nodes look alike
_MOST_SET_ASIDE = 0.01
_LEAST_UNUSUAL = 1.5  # Deviations


@dataclass(frozen=True, slots=True)
class TrainedMap:
    """A grid, the rows that it learnt from, and how far from it a row is unusual."""

    grid: Grid
    sample: Floats
    unusual_distance: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement:
    """Where each row lies, and what the rows that are not unusual add up to."""

    found: Match  # A row with no known value has the node UNPLACED.
    positions: Floats
    unusual: Mask
    oddest_axis: Ints  # Of an unusual row: where it is farthest from its node
    totals: Floats  # (nodes, axes)
    counts: Floats
    squares: Floats  # (axes,)


def train(
    space: Space, method: Method, shape: Shape | None, seed: int, notes: list[str]
) -> TrainedMap:
    sample = _sample(space, seed, notes)
    side = round(min(max(math.sqrt(3 * math.sqrt(len(sample))), 3), 20))
    shape = shape or (side, side)
    # A far-off row would win a node of its own and then look ordinary. A stiff map has none to
    # spare, so it finds such rows first.
    stiff = KohonenGrid((6, 6), n_epochs=8, solver="batch", final_radius=1).learn(sample)
    distances = stiff.nearest(sample).distance
    cut = max(_fence(distances), np.quantile(distances, 1 - _MOST_SET_ASIDE, method="lower"))
    sample = _only(sample, distances <= cut)
    grid: Grid = ElasticGrid(shape)
    if method == "kohonen":
        n_epochs = min(math.ceil(_SHOWINGS / len(sample)), 50)
        grid = KohonenGrid(shape, n_epochs=n_epochs, final_radius=_FINAL_RADIUS, random_state=seed)
    return TrainedMap(grid, sample, _fence(grid.learn(sample).nearest(sample).distance))


def _sample(space: Space, seed: int, notes: list[str]) -> Floats:
    known = np.zeros(space.frame.height, dtype=np.bool_)
    for column in space.inputs:
        known |= space.frame[column.name].is_not_null().to_numpy()
    rows = np.flatnonzero(known)
    if len(rows) < _FEWEST_ROWS:
        raise InputError(
            f"Only {counted(len(rows), 'row')} can be mapped. It takes at least {_FEWEST_ROWS}, "
            "and a few hundred to show much."
        )
    if len(rows) > (size := min(max(2 * _BLOCK_CELLS // len(space.axes), 2000), _SAMPLE_ROWS)):
        rows = np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
        notes.append(f"The map was drawn from a sample of {size:,} rows. All are placed on it.")
    sample = space.points(rows)
    sample.clip(*space.limits, out=sample)
    return _only(sample, np.asarray(~np.isnan(sample).all(axis=1)))


def _only(sample: Floats, kept: Mask) -> Floats:
    """Move the kept rows up in place, since the sample of a wide table is as large as it is."""
    rows = np.flatnonzero(kept)
    for part in blocks(len(rows), sample.shape[1]):
        sample[part] = sample[rows[part]]
    return sample[: len(rows)]


def _fence(distances: Floats) -> float:
    """Tukey's far fence. A row near its node is not unusual, however near the rest lie."""
    low, high = np.quantile(distances, [0.25, 0.75])
    return max(float(high + 3 * (high - low)), _LEAST_UNUSUAL)


def place(space: Space, trained: TrainedMap, progress: Progress) -> Placement:
    n_rows, nodes = space.frame.height, trained.grid.nodes_
    placed = Placement(
        found=Match(np.empty(n_rows, np.int64), np.empty(n_rows, np.int64), np.empty(n_rows)),
        positions=np.empty((n_rows, 2)),
        unusual=np.empty(n_rows, np.bool_),
        oddest_axis=np.zeros(n_rows, np.int64),
        totals=np.zeros_like(nodes),
        counts=np.zeros_like(nodes),
        squares=np.zeros(nodes.shape[1]),
    )
    for part in blocks(n_rows, nodes.shape[1], _BLOCK_CELLS, least=1000):
        progress("Placing the rows", part.start, n_rows)
        _place_block(placed, part, space, trained)
    return placed


def _place_block(placed: Placement, part: slice, space: Space, trained: TrainedMap) -> None:
    points, nodes = space.points(part), trained.grid.nodes_
    found = trained.grid.nearest(points)
    positions = trained.grid.place(points, found)
    blank, unusual = np.isnan(found.distance), found.distance > trained.unusual_distance
    positions[blank] = np.nan
    placed.positions[part], placed.unusual[part] = positions, unusual
    placed.found.node[part] = np.where(blank, UNPLACED, found.node)
    placed.found.runner_up[part], placed.found.distance[part] = found.runner_up, found.distance
    misses = np.abs(points[unusual] - nodes[found.node[unusual]])
    placed.oddest_axis[part][unusual] = np.nan_to_num(misses, nan=-1).argmax(axis=1)

    points[unusual] = np.nan  # One slipped decimal point would spoil its node's mean.
    gaps = np.isnan(points)
    np.putmask(points, gaps, 0)
    members = membership(found.node, len(nodes))
    placed.totals[:] += members @ points
    placed.counts[:] += members @ ~gaps
    placed.squares[:] += np.einsum("ij,ij->j", points, points)
