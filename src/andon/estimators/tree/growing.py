"""Kernels that grow a tree on binned columns, best split first.

Class counts are kept without the class weights, which enter only when a split is scored. A
split's route maps each bin code to a branch, or to NO_BRANCH where the node saw no such row.
"""

from typing import NamedTuple

import numpy as np

from andon._arrays import Array, Codes, Floats, Ints, Mask
from andon._kernel import Switch, inlined, kernel, subroutine
from andon.estimators.bins import GAP

NO_BRANCH = -1
N_CODES = GAP + 1
GINI, ENTROPY, GAIN_RATIO = range(3)
CRITERIA = {"entropy": ENTROPY, "gain_ratio": GAIN_RATIO, "gini": GINI}
_NO_GAIN = 1e-9  # Gains, per unit of weight, up to this are rounding error.

Span = tuple[np.uint64, np.uint64]  # A node's rows. Slices would compile more slowly.


class Limits(NamedTuple):
    criterion: int
    max_depth: int
    max_leaves: int
    min_leaf: float
    purity: float
    softness: float


class Growth(NamedTuple):
    """Room for the nodes. A node's children are consecutive and come after it."""

    column: Ints  # -1 for a leaf
    parent: Ints
    gain: Floats
    counts: Floats  # (nodes, classes)
    routes: Array  # (nodes, N_CODES), int16


class Scratch(NamedTuple):
    histogram: Floats  # (N_CODES, classes); all zero between uses
    bins: Ints  # The bins that hold rows
    packed: Floats  # (classes, N_CODES): their counts
    order: Ints
    sums: Floats  # (6, N_CODES): running sums, one entry for each possible cut


class Room(NamedTuple):
    """What `grow` works in. Allocating it there would add to the time for compiling."""

    nodes: Ints  # (6, nodes): start and stop in the rows, depth, planned column, queue, branch ends
    scores: Floats  # (2, columns): each column's gain, and its gain ratio
    routes: Array  # (columns, N_CODES), int16: each column's best route
    rows: Array  # (3, rows), uint32: a node's rows, labels and branches before it is split
    weights: Floats


def make_room(
    n_nodes: int, n_classes: int, n_rows: int, n_columns: int
) -> tuple[Growth, Scratch, Room]:
    growth = Growth(
        np.full(n_nodes, -1),
        np.full(n_nodes, -1),
        np.zeros(n_nodes),
        np.zeros((n_nodes, n_classes)),
        np.empty((n_nodes, N_CODES), dtype=np.int16),
    )
    scratch = Scratch(
        np.zeros((N_CODES, n_classes)),
        np.empty(N_CODES, dtype=np.int64),
        np.empty((n_classes, N_CODES)),
        np.empty(N_CODES, dtype=np.int64),
        np.empty((6, N_CODES)),
    )
    room = Room(
        np.empty((6, max(n_nodes, N_CODES)), dtype=np.int64),
        np.empty((2, n_columns)),
        np.empty((n_columns, N_CODES), dtype=np.int16),
        np.empty((3, n_rows), dtype=np.uint32),
        np.empty(n_rows),
    )
    return growth, scratch, room


@subroutine
def _x_log_x(x: float) -> float:
    """x * log(x) to about 12 digits. Unlike the C library's logarithm, this vectorises."""
    bits = np.float64(max(x, 1e-300)).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # Leaves a mantissa within a factor √2 of 1.
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1) / (mantissa + 1)
    s = z * z
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11 + s / 13)))))
    return x * (2 * z * series + exponent * 0.6931471805599453)


@subroutine
def _term(weight: float, gini: bool) -> float:
    return weight * weight if gini else _x_log_x(weight)


@subroutine
def _purity(terms: float, weight: float, gini: bool) -> float:
    """Minus a node's weight times its impurity, up to a constant that cancels in a gain."""
    return terms / max(weight, 1e-300) if gini else terms - _x_log_x(weight)


@subroutine
def _node_purity(counts: Floats, class_weights: Floats, gini: bool) -> tuple[float, float]:
    terms = weight = 0.0
    for k in range(len(counts)):
        terms += _term(counts[k] * class_weights[k], gini)
        weight += counts[k] * class_weights[k]
    return _purity(terms, weight, gini), weight


@subroutine
def _count_bins(
    codes: Codes, rows: Array, labels: Array, weights: Floats, span: Span, scratch: Scratch
) -> int:
    """Pack the class counts of the bins that hold rows, and return how many there are."""
    histogram, bins, packed = scratch.histogram, scratch.bins, scratch.packed
    held = scratch.order
    for code in range(N_CODES):
        held[code] = 0
    for i in range(*span):
        code = codes[rows[i]]
        histogram[code, labels[i]] += weights[i]
        held[code] = 1
    n_held = 0
    for code in range(N_CODES):
        bins[n_held] = code
        n_held += held[code]
    for k in range(len(packed)):
        for i in range(n_held):
            place = np.uint64(bins[i])  # An unsigned index needs no check for being negative.
            packed[k, i] = histogram[place, k]
            histogram[place, k] = 0.0
    return n_held


@subroutine
def _best_cut(
    n_held: int, counts: Floats, class_weights: Floats, limits: Limits, scratch: Scratch
) -> tuple[float, int, float]:
    """Try each cut of `scratch.order`. Return the purity, the bins to the left and their weight."""
    gini = limits.criterion == GINI
    packed, order, sums = scratch.packed, scratch.order, scratch.sums
    running, n_left, left, left_terms, right_terms = sums[0], sums[1], sums[2], sums[3], sums[4]
    n_cuts = n_held - 1
    for i in range(n_cuts):
        n_left[i] = left[i] = left_terms[i] = right_terms[i] = 0.0
    n_rows = weight = squares = 0.0
    for k in range(len(counts)):
        count, class_weight = counts[k], class_weights[k]
        if count == 0:
            continue
        n_rows += count
        weight += count * class_weight
        squares += count * class_weight * class_weight
        so_far = 0.0
        for i in range(n_cuts):
            so_far += packed[k, np.uint64(order[i])]
            running[i] = so_far
        for i in range(n_cuts):
            n_left[i] += running[i]
            left[i] += running[i] * class_weight
        for i in range(n_cuts):
            left_terms[i] += _term(running[i] * class_weight, gini)
        for i in range(n_cuts):
            right_terms[i] += _term((count - running[i]) * class_weight, gini)
    for i in range(n_cuts):
        running[i] = _purity(left_terms[i], left[i], gini)
    for i in range(n_cuts):
        running[i] += _purity(right_terms[i], weight - left[i], gini)
    before = _node_purity(counts, class_weights, gini)[0]
    first, stop = 0, n_cuts
    while first < stop and n_left[first] < limits.min_leaf:
        first += 1
    while first < stop and n_rows - n_left[stop - 1] < limits.min_leaf:
        stop -= 1
    if first == stop:
        return -np.inf, 0, 0.0
    # Heavy class weights inflate gains, as if each rare row had been seen many times.
    scale = limits.softness * squares / weight * (2 - 2 * before / weight if gini else 1.0)
    purity, cut = _soft_maximum(running[first:stop], before, scale)
    return purity, first + cut + 1, left[first + cut]


@inlined
def _soft_maximum(purities: Floats, before: float, scale: float) -> tuple[float, int]:
    """Weigh each cut by exp(gain / scale). Return the mean's gain, and the median cut.

    A broad optimum thus beats a lucky spike, and its threshold lies in the middle of it. Strong
    evidence leaves all the weight on the best cut. Overwrites `purities`.
    """
    best, cut = -np.inf, 0
    for i in range(len(purities)):
        if purities[i] > best:
            best, cut = purities[i], i
    scale = min(scale, (best - before) / 4)  # Keeps the clear cuts of a tiny table exact.
    if scale <= 0:
        return best, cut
    for i in range(len(purities)):
        likelihood = max(1 + (purities[i] - best) / (scale * 64), 0.0)
        for _ in range(6):  # (1 + x/64)^64 is near enough to exp(x), and vectorises.
            likelihood *= likelihood
        purities[i] = likelihood if likelihood > 1e-12 else 0.0
    total = 0.0
    for i in range(len(purities)):
        total += purities[i]
    cut, so_far = 0, purities[0]
    while so_far < total / 2:
        cut += 1
        so_far += purities[cut]
    return best + scale * np.log(total / len(purities)), cut


@subroutine
def _arrange(n_held: int, categorical: bool, trial: int, scratch: Scratch) -> None:
    """Order the bins for one trial: categories by their share of a class; gaps last or first."""
    order, packed, shares = scratch.order, scratch.packed, scratch.sums[5]
    if not categorical:
        for i in range(n_held):
            order[i] = i - trial
        if trial:
            order[0] = n_held - 1
        return
    for i in range(n_held):
        total = 0.0
        for k in range(len(packed)):
            total += packed[k, i]
        shares[i] = packed[trial, i] / total
        place = i
        while place > 0 and shares[order[place - 1]] > shares[i]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = i


@inlined
def _split_two_ways(
    n_held: int,
    categorical: bool,
    counts: Floats,
    class_weights: Floats,
    limits: Limits,
    scratch: Scratch,
    route: Array,
) -> tuple[float, float]:
    """Write the best route. Return its purity and the sum of w * log(w) over its branches."""
    bins, order = scratch.bins, scratch.order
    if categorical:
        n_trials = len(counts) if len(counts) > 2 else 1
    else:
        n_trials = 2 if bins[n_held - 1] == GAP else 1
    best, spread = -np.inf, 0.0
    for trial in range(n_trials):
        _arrange(n_held, categorical, trial, scratch)
        purity, cut, left = _best_cut(n_held, counts, class_weights, limits, scratch)
        if purity <= best:
            continue
        weight = _node_purity(counts, class_weights, limits.criterion == GINI)[1]
        best, spread = purity, _x_log_x(left) + _x_log_x(weight - left)
        if categorical:
            for code in range(N_CODES):
                route[code] = NO_BRANCH
            for i in range(n_held):
                route[bins[order[i]]] = i >= cut
        else:
            # The threshold lies midway through the bins that this node did not see.
            below, above = bins[order[cut - 1]], bins[order[cut]]
            last_left = -1 if below == GAP else GAP if above == GAP else (below + above - 1) // 2
            for code in range(GAP):
                route[code] = code > last_left
            route[GAP] = 1 - trial if n_trials == 2 else NO_BRANCH
    return best, spread


@subroutine
def _split_by_bin(
    n_held: int, class_weights: Floats, limits: Limits, scratch: Scratch, route: Array
) -> tuple[float, float]:
    """As `_split_two_ways`, with a branch per bin. Two branches must reach the least leaf size."""
    for code in range(N_CODES):
        route[code] = NO_BRANCH
    purity = spread = 0.0
    n_large = 0
    gini = limits.criterion == GINI
    for i in range(n_held):
        route[scratch.bins[i]] = i
        terms = weight = n_rows = 0.0
        for k in range(len(class_weights)):
            n_rows += scratch.packed[k, i]
            weight += scratch.packed[k, i] * class_weights[k]
            terms += _term(scratch.packed[k, i] * class_weights[k], gini)
        purity += _purity(terms, weight, gini)
        spread += _x_log_x(weight)
        n_large += n_rows >= limits.min_leaf
    return purity if n_large >= 2 and n_held <= limits.max_leaves else -np.inf, spread


@inlined
def _plan_split(
    node: int,
    codes: Codes,
    categorical: Mask,
    rows: Array,
    labels: Array,
    weights: Floats,
    span: Span,
    class_weights: Floats,
    limits: Limits,
    multiway: Switch,
    growth: Growth,
    scratch: Scratch,
    room: Room,
) -> int:
    """Record the node's best gain and route, and return its column, or -1 to leave it a leaf."""
    counts = growth.counts[node]
    before, weight = _node_purity(counts, class_weights, limits.criterion == GINI)
    for k in range(len(counts)):
        if counts[k] * class_weights[k] >= limits.purity * weight:
            return -1
    gains, ratios, routes = room.scores[0], room.scores[1], room.routes
    total_gain, n_useful = 0.0, 0
    for column in range(len(codes)):
        n_held = _count_bins(codes[column], rows, labels, weights, span, scratch)
        if n_held < 2:
            after, spread = -np.inf, 0.0
        elif multiway is not None:
            after, spread = _split_by_bin(n_held, class_weights, limits, scratch, routes[column])
        else:
            after, spread = _split_two_ways(
                n_held, categorical[column], counts, class_weights, limits, scratch, routes[column]
            )
        gains[column] = after - before
        ratios[column] = gains[column] / (_x_log_x(weight) - spread)
        if gains[column] > _NO_GAIN * weight:
            total_gain += gains[column]
            n_useful += 1
    best, best_score = -1, 0.0
    by_ratio = limits.criterion == GAIN_RATIO
    for column in range(len(codes)):
        score = ratios[column] if by_ratio else gains[column]
        # The ratio alone favours slivers, so it chooses among gains of at least the mean.
        useful = gains[column] > _NO_GAIN * weight
        if useful and gains[column] * n_useful >= total_gain * (1 - 1e-9) and score > best_score:
            best, best_score = column, score
    if best >= 0:
        growth.gain[node] = gains[best]
        for code in range(N_CODES):
            growth.routes[node, code] = routes[best, code]
    return best


@subroutine
def _partition(
    codes: Codes,
    route: Array,
    rows: Array,
    labels: Array,
    weights: Floats,
    span: Span,
    ends: Ints,
    room: Room,
) -> None:
    """Sort a node's rows by branch, keeping their order. `ends` gets each branch's end."""
    old, old_weights = room.rows, room.weights
    for branch in range(len(ends)):
        ends[branch] = 0
    for i in range(*span):
        old[0, i], old[1, i], old_weights[i] = rows[i], labels[i], weights[i]
        old[2, i] = route[codes[rows[i]]]
        ends[old[2, i]] += 1
    start = np.int64(span[0])
    for branch in range(len(ends)):
        start, ends[branch] = start + ends[branch], start
    for i in range(*span):
        place = np.uint64(ends[old[2, i]])
        ends[old[2, i]] += 1
        rows[place], labels[place], weights[place] = old[0, i], old[1, i], old_weights[i]


@kernel
def grow(
    codes: Codes,
    categorical: Mask,
    rows: Array,
    labels: Array,
    weights: Floats,
    class_weights: Floats,
    limits: Limits,
    multiway: Switch,
    growth: Growth,
    scratch: Scratch,
    room: Room,
) -> int:
    """Fill `growth` and return the number of nodes. Reorders `rows`, `labels` and `weights`."""
    nodes = room.nodes
    starts, stops, depths = nodes[0], nodes[1], nodes[2]
    planned, waiting, ends = nodes[3], nodes[4], nodes[5]
    starts[0], stops[0], depths[0] = 0, len(rows), 0
    n_nodes, n_leaves, n_waiting, n_counted = 1, 1, 0, np.int64(0)
    while True:
        for node in range(n_counted, n_nodes):
            span = np.uint64(starts[node]), np.uint64(stops[node])
            for i in range(*span):
                growth.counts[node, labels[i]] += weights[i]
            if depths[node] < limits.max_depth and n_leaves < limits.max_leaves:
                planned[node] = _plan_split(
                    node, codes, categorical, rows, labels, weights, span,
                    class_weights, limits, multiway, growth, scratch, room,
                )  # fmt: skip
                waiting[n_waiting] = node
                n_waiting += planned[node] >= 0
        n_counted = np.int64(n_nodes)
        if n_waiting == 0:
            return n_nodes
        n_waiting -= 1
        if limits.max_leaves < len(rows):  # Without a cap, the order of splits does not matter.
            for i in range(n_waiting):
                if growth.gain[waiting[i]] > growth.gain[waiting[n_waiting]]:
                    waiting[i], waiting[n_waiting] = waiting[n_waiting], waiting[i]
        node = waiting[n_waiting]
        route = growth.routes[node]
        n_branches = 0
        for code in range(N_CODES):
            n_branches = max(n_branches, route[code] + 1)
        if n_leaves + n_branches - 1 > limits.max_leaves:
            continue
        span = np.uint64(starts[node]), np.uint64(stops[node])
        _partition(
            codes[planned[node]], route, rows, labels, weights, span,
            ends[:n_branches], room,
        )  # fmt: skip
        growth.column[node] = planned[node]
        for branch in range(n_branches):
            starts[n_nodes] = ends[branch - 1] if branch else starts[node]
            stops[n_nodes] = ends[branch]
            depths[n_nodes], growth.parent[n_nodes] = depths[node] + 1, node
            n_nodes += 1
        n_leaves += n_branches - 1
