"""`map_regimes`, from the table to the result."""

from collections.abc import Sequence
from typing import Any, Unpack, get_args

import numpy as np

from andon._arguments import as_list, check_choice, check_seed
from andon._arrays import Ints
from andon._wording import counted, quoted
from andon._work import Progress, one_thread, silent
from andon.errors import InputError
from andon.estimators.maps.grid import GridMap, Shape
from andon.mapping import listing
from andon.mapping.colour import Colouring, read_colouring
from andon.mapping.hot_spots import hot_spots
from andon.mapping.placing import UNPLACED, place, train
from andon.mapping.profiles import Profiles
from andon.mapping.regimes import find_regimes
from andon.mapping.result import Group, Method, Node, RegimeMap
from andon.mapping.space import plan_space
from andon.tables.names import find_column
from andon.tables.reader import Source, read_table
from andon.tables.table import ReadOptions

_LONGEST_SIDE = 40


def map_regimes(
    source: Source,
    colour: str | Sequence[str] | None = None,
    *,
    good: object = (),
    method: Method = "kohonen",
    shape: Shape | None = None,
    keep: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> RegimeMap:
    """Lay the rows out on a map, so that similar ones lie together, and describe its regimes.

    Parameters
    ----------
    source : path, list of paths, database URL, frame or Table
    colour : str or list of str
        A column of classes, one 0/1 column per defect, or a measurement. It does not shape the map.
    good : label or list of labels
        What a good part is called. By default a label such as OK, "-" or a flag's 0.
    method : "kohonen" or "elastic"
    shape : (int, int)
        The grid's rows and columns, each from 2 to 40. By default it grows with the table.
    keep, drop : column or list of columns
        Let these shape the map although they are categories, ids or leaks; leave these out.
    seed : int
        The same seed gives the same result.
    progress : callable
        Called with the current step, its pieces done, and their number.
    **options
        As for `read_table`.

    Nothing is written: see `andon.write_results`.

    Examples
    --------
    >>> import polars as pl
    >>> noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> line = pl.DataFrame({"speed": noise[0] + ([80] * 200 + [60] * 100), "heat": noise[1]})
    >>> [regime.rows for regime in map_regimes(line).regimes]
    [200, 100]
    """
    _check_options(method, shape)
    check_seed(seed)
    progress("Reading the table", 0, 1)
    table = read_table(source, hints=dict.fromkeys(as_list(colour), "category"), **options)
    colours = tuple(dict.fromkeys(find_column(table.frame.columns, c) for c in as_list(colour)))
    notes = list(table.notes)
    colouring = read_colouring(table, colours, as_list(good), options, notes)
    space = plan_space(table, colours, colouring, as_list(keep), as_list(drop))
    if space.overlays:
        notes.append(
            f"The categories in {quoted(column.name for column in space.overlays)} are shown on "
            "the map but do not shape it. To change that, use --keep."
        )
    progress("Drawing the map (its kernel compiles on the first run)", 0, 1)
    with one_thread():
        trained = train(space, method, shape, int(seed), notes)
        grid = trained.grid
        placed = place(space, trained, progress)
        node_of_row = placed.found.node
        regime = _largest_first(find_regimes(trained.sample, grid.nodes_, int(seed)), node_of_row)
    if n_blank := int((node_of_row == UNPLACED).sum()):
        notes.append(f"Could not place {counted(n_blank, 'row')} in which every input is blank.")

    profiles = Profiles(space, placed, grid.nodes_)
    planes = profiles.planes()
    nodes = _nodes(grid, regime, _groups(np.arange(len(regime)), node_of_row, profiles, colouring))
    described = colouring.describe(node_of_row) if colouring else None
    carried = [table.written(name) for name in (*space.identifiers, *colours)]
    row_numbers = table.row_numbers()
    ids = carried[0] if space.identifiers else None
    reasons = listing.reasons(space, placed, grid.nodes_)
    quantization_error, topographic_error = grid.errors(placed.found)
    return RegimeMap(
        source=table.name,
        rows=table.frame.height - n_blank,
        method=method,
        shape=grid.shape_,
        seed=int(seed),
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
        most_unusual=listing.most_unusual(placed, row_numbers, reasons, ids),
        notes=tuple(notes),
        nodes=nodes,
        planes=planes,
        points=listing.points(placed, row_numbers, colouring) if method == "elastic" else (),
        positions=listing.position_table(placed, row_numbers, regime, reasons, carried),
        node_table=listing.node_table(nodes, planes, described, table.frame.columns),
        prefers_xlsx=table.prefers_xlsx,
        paths=table.paths,
    )


def _check_options(method: str, shape: Any) -> None:
    check_choice("--method", method, get_args(Method))
    sides = as_list(shape)
    if shape is not None and (
        len(sides) != 2 or any(side not in range(2, _LONGEST_SIDE + 1) for side in sides)
    ):
        raise InputError(
            f"--shape takes two whole numbers from 2 to {_LONGEST_SIDE}, such as 10x15, not "
            f"{'x'.join(map(str, sides))}."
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


def _nodes(grid: GridMap, regime: Ints, groups: Sequence[Group]) -> tuple[Node, ...]:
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
