"""`map_regimes`, from the table to the result."""

from collections.abc import Sequence

import numpy as np

from andon._arrays import Ints
from andon._work import one_thread
from andon.dataset.dataset import read_dataset
from andon.dataset.rows import RowNames
from andon.estimators.maps.grid import Grid
from andon.jobs.map import listing
from andon.jobs.map.colour import Colouring, read_colouring
from andon.jobs.map.hot_spots import hot_spots
from andon.jobs.map.options import MapOptions
from andon.jobs.map.placing import UNPLACED, place, train
from andon.jobs.map.profiles import Profiles
from andon.jobs.map.regimes import find_regimes
from andon.jobs.map.result import Group, Node, RegimeMap
from andon.jobs.map.space import plan_space
from andon.jobs.recipe import Recipe
from andon.messages import counted, quoted, say
from andon.options import takes


@takes(MapOptions)
def map_regimes(options: MapOptions) -> RegimeMap:
    """Lay the rows out on a map, so that similar ones lie together, and describe its regimes.

    Nothing is written: see `andon.write_results`.

    Examples
    --------
    >>> import polars as pl
    >>> noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> line = pl.DataFrame({"speed": noise[0] + ([80] * 200 + [60] * 100), "heat": noise[1]})
    >>> [regime.rows for regime in map_regimes(line).regimes]
    [200, 100]
    """
    method, seed, progress = options.method, int(options.seed), options.progress
    progress("Reading the table", 0, 1)
    dataset = read_dataset(
        options.source, options, named_by="colour", measured="gladly", asks=False
    )
    table, notes = dataset.table, list(dataset.notes)
    colouring, space = read_colouring(dataset, notes), plan_space(dataset)
    if space.overlays:
        names = quoted(column.name for column in space.overlays)
        note = say("The categories in {} are shown, but are not used to draw the map. ", names)
        notes.append(note + say("To use them, give {keep}."))
    progress("Drawing the map (slower on the first run)", 0, 1)
    with one_thread():
        trained = train(space, method, options.shape, seed, notes)
        grid = trained.grid
        placed = place(space, trained, progress)
        node_of_row = placed.found.node
        regime = _largest_first(find_regimes(trained.sample, grid.nodes_, seed), node_of_row)
    if n_blank := int((node_of_row == UNPLACED).sum()):
        notes.append(f"Could not place {counted(n_blank, 'row')} in which every input is blank.")

    profiles = Profiles(space, placed, grid.nodes_)
    planes = profiles.planes()
    nodes = _nodes(grid, regime, _groups(np.arange(len(regime)), node_of_row, profiles, colouring))
    described = colouring.describe(node_of_row) if colouring else None
    carried = [table.written(name) for name in (*space.identifiers, *dataset.results)]
    row_names = RowNames.of(table, dataset.roles)
    ids = carried[0] if space.identifiers else None
    reasons = listing.reasons(space, placed, grid.nodes_)
    quantization_error, topographic_error = grid.errors(placed.found)
    return RegimeMap(
        source=table.name,
        rows=table.frame.height - n_blank,
        method=method,
        shape=grid.shape_,
        seed=seed,
        inputs=tuple(column.name for column in space.inputs),
        excluded=space.excluded,
        colour=described,
        quantization_error=quantization_error,
        topographic_error=topographic_error,
        explained=profiles.explained,
        regimes=tuple(_groups(regime, node_of_row, profiles, colouring)),
        hot_spots=hot_spots(nodes, grid.shape_),
        unusual_distance=trained.unusual_distance,
        unusual_rows=int(placed.unusual.sum()),
        most_unusual=listing.most_unusual(placed, row_names, reasons, ids),
        notes=tuple(notes),
        nodes=nodes,
        planes=planes,
        points=listing.points(placed, row_names, colouring) if method == "elastic" else (),
        members=listing.members(placed, row_names, [column.name for column in carried], planes),
        positions=listing.position_table(placed, row_names, regime, reasons, carried),
        node_table=listing.node_table(nodes, planes, described, table.frame.columns),
        prefers_xlsx=table.prefers_xlsx or options.xlsx,
        recipe=Recipe.of("map", options, dataset.guesses.made),
        paths=table.paths,
    )


def _largest_first(regime: Ints, node_of_row: Ints) -> Ints:
    sizes = np.bincount(regime[node_of_row[node_of_row != UNPLACED]], minlength=regime.max() + 1)
    return np.argsort(-sizes, kind="stable").argsort()[regime]


def _groups(
    group_of_node: Ints, node_of_row: Ints, profiles: Profiles, colouring: Colouring | None
) -> list[Group]:
    group = np.append(group_of_node, UNPLACED)[node_of_row]
    traits = profiles.traits(group_of_node)
    sizes = np.bincount(group[group != UNPLACED], minlength=len(traits))
    outcomes = colouring.outcomes(group, len(traits)) if colouring else None
    return [
        Group(
            number=place + 1,
            rows=size,
            share=size / int(sizes.sum()),
            traits=traits[place],
            outcome=outcomes[place] if outcomes else None,
        )
        for place, size in enumerate(sizes.tolist())
    ]


def _nodes(grid: Grid, regime: Ints, groups: Sequence[Group]) -> tuple[Node, ...]:
    distances = grid.neighbour_distances()
    return tuple(
        Node(
            number=group.number,
            rows=group.rows,
            share=group.share,
            traits=group.traits,
            outcome=group.outcome,
            map_row=down + 1,
            map_column=across + 1,
            regime=int(regime[group.number - 1]) + 1,
            neighbour_distance=float(distance),
        )
        for group, ((down, across), distance) in zip(groups, np.ndenumerate(distances), strict=True)
    )
