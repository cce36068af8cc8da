"""Which categories or states count as work, and how long each of them lasted."""

import numpy as np

from andon._arrays import Ints, Mask
from andon._wording import quoted
from andon.activity.occupancy import seconds_per_bin
from andon.activity.records import Records
from andon.activity.request import Request
from andon.activity.result import CategoryHours
from andon.errors import InputError
from andon.tables.labels import FLAG_ON, label_key

_RUNNING = FLAG_ON | {
    "run", "running", "active", "on", "busy", "working", "producing", "production", "productive",
    "execute", "executing", "operating", "auto", "automatic",
}  # fmt: skip


def active_categories(records: Records, request: Request, notes: list[str]) -> Mask:
    names, column = records.category_names, records.columns.get("category")
    keys = [label_key(name) for name in names]
    wanted = [label_key(label) for label in request.active]
    if unknown := [label for label in request.active if label_key(label) not in keys]:
        raise InputError(
            f"--active names {quoted(unknown)}, but '{column}' holds {quoted(names, 12)}."
        )
    if wanted or not names:
        return np.isin(keys, wanted) if names else np.ones(1, dtype=np.bool_)
    is_code = sum(key.isdigit() for key in keys) > 2 or "2" in keys
    guessed = [key in _RUNNING and not (is_code and key.isdigit()) for key in keys]
    if any(guessed) and (request.kind == "states" or {"run", "running"} & set(keys)):
        shown = quoted(name for name, is_guessed in zip(names, guessed, strict=True) if is_guessed)
        notes.append(f"Took {shown} in '{column}' to mean active. To change that, use --active.")
        return np.array(guessed)
    if request.kind == "states":
        raise InputError(
            f"Say with --active which states mean that work is done. '{column}' holds "
            f"{quoted(names, 12)}."
        )
    notes.append(f"Counted every value of '{column}' as active. To choose, use --active.")
    return np.ones(len(names), dtype=np.bool_)


def category_hours(records: Records, is_active: Mask, edges: Ints) -> tuple[CategoryHours, ...]:
    if not (n_categories := len(records.category_names)):
        return ()
    pairs = records.series * np.int32(n_categories) + records.categories
    present = np.flatnonzero(np.bincount(pairs[records.is_good]))
    numbers = np.zeros(
        len(records.names) * n_categories, dtype=np.min_scalar_type(-1 - len(present))
    )
    numbers[present] = np.arange(len(present))
    groups = np.where(records.is_good, numbers[pairs], -1)
    seconds = seconds_per_bin(records.starts, records.ends, groups, len(present), edges[[0, -1]])
    counts_as_active = np.bincount(records.categories[is_active], minlength=n_categories) > 0
    return tuple(
        CategoryHours(
            series=records.names[pair // n_categories],
            category=records.category_names[pair % n_categories],
            active=bool(counts_as_active[pair % n_categories]),
            hours=total / 3600,
        )
        for pair, total in zip(present.tolist(), seconds[:, 0].tolist(), strict=True)
    )
