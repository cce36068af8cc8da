"""From the target column, or one flag per defect, to a class for each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from andon._arrays import Ints, Mask
from andon._wording import counted, quoted
from andon.errors import InputError
from andon.tables.names import find_column, name_key

UNLABELLED = -1
MAX_CLASSES = 100
NO_DEFECT = "good"  # The class of rows that are good by saying nothing.
_GOOD_WORDS = frozenset({
    "ok", "o.k.", "okay", "good", "pass", "passed", "accept", "accepted", "conforming", "normal",
    "no defect", "no defects", "no fault", "no failure", "gut", "io", "i.o.",
})  # fmt: skip
# Good only where no plainer word is: beside OK and NOK, a dash is something else.
EMPTY_WORDS = frozenset({"-", "–", "—", "--", "none", "na", "n/a"})
_BAD_WORDS = frozenset({"fail", "failed", "nok", "ng", "bad", "reject", "scrap", "nio"})
FLAG_OFF = frozenset({"0", "false", "no", "n"})
FLAG_ON = frozenset({"1", "true", "yes", "y", "x"})
_BLANK_GOOD_SHARE = 0.15  # Fewer blanks than this look like rows that nobody inspected.


class OneClassError(InputError):
    def __init__(self, found: str) -> None:
        super().__init__(found)
        self.found = found

    def __str__(self) -> str:
        return (
            f"{self.found} There must be at least two classes, such as good and defective parts, "
            "to learn what sets them apart."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Labels:
    columns: tuple[str, ...]
    classes: tuple[str, ...]  # The good ones first
    good: tuple[str, ...]
    codes: Ints  # For each row, its place in `classes` or UNLABELLED
    notes: tuple[str, ...]

    @property
    def is_good(self) -> Mask:
        return np.isin(self.classes, self.good)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes != UNLABELLED], minlength=len(self.classes))


def label_key(label: object) -> str:
    """What spellings of one label have in common.

    >>> label_key(" FLASH"), label_key(1.0), label_key("2,00")
    ('flash', '1', '2')
    """
    return _without_zero_decimals(name_key(str(label)))


def _without_zero_decimals(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def distinct_labels(column: pl.Series) -> tuple[dict[str, str], Ints, list[list[str]]]:
    """Merge spellings. Return each key's commonest one, each row's number, and what was merged."""
    text = column.cast(pl.String).alias("text")
    counts = text.to_frame().lazy().drop_nulls().group_by("text").len()
    tally = counts.collect(engine="streaming").sort(["len", "text"], descending=[True, False])
    spellings: dict[str, list[str]] = {}
    for spelling in tally["text"]:
        if key := label_key(spelling):
            spellings.setdefault(key, []).append(spelling)
    numbers = {s: number for number, group in enumerate(spellings.values()) for s in group}
    places = text.cast(pl.Enum(list(numbers)), strict=False).to_physical().cast(pl.Int32)
    codes = np.array([*numbers.values(), UNLABELLED])[places.fill_null(-1).to_numpy()]
    names = {key: _without_zero_decimals(group[0].strip()) for key, group in spellings.items()}
    return names, codes, [g for g in spellings.values() if len(g) > 1]


def read_labels(
    frame: pl.DataFrame,
    target: Sequence[str],
    good: Sequence[object] = (),
    *,
    good_may_lack: bool = False,
) -> Labels:
    """Classify the rows by one column of labels, or by several 0/1 columns."""
    columns = tuple(dict.fromkeys(find_column(frame.columns, name) for name in target))
    if not columns:
        raise InputError("Name the column that holds the result of each part with --target.")
    notes: list[str] = []
    if len(columns) == 1:
        names, codes, silent = _from_labels(frame[columns[0]], notes)
    else:
        names, codes, silent = _from_flags([frame[name] for name in columns], notes)
    wanted = list(dict.fromkeys(label_key(label) for label in good))
    good_keys = wanted or _guess_good(list(names), columns[0])
    if good_keys and not wanted:
        shown = quoted(names[key] for key in good_keys)
        notes.append(f"Took {shown} to mean a good part. To change that, use --good.")

    asked = "" in wanted or (NO_DEFECT in wanted and NO_DEFECT not in names)
    likely = len(columns) > 1 or len(names) == 1 or silent.mean() >= _BLANK_GOOD_SHARE
    if names and silent.any() and (asked or (likely and not good_keys)):
        names.setdefault(NO_DEFECT, NO_DEFECT)
        codes[silent] = list(names).index(NO_DEFECT)
        good_keys = [key for key in good_keys if key not in ("", NO_DEFECT)] + [NO_DEFECT]
        where = f"a blank '{columns[0]}'" if len(columns) == 1 else "no flag set"
        if not asked:
            notes.append(
                f"Took the {counted(int(silent.sum()), 'row')} with {where} as good parts. If they "
                "were not inspected, name the good label with --good or remove them."
            )
    if not good_may_lack and (unknown := [key for key in good_keys if key not in names]):
        raise InputError(
            f"--good names {quoted(unknown)}, but the labels are {quoted(names.values(), 12)}."
        )
    if n_unlabelled := int((codes == UNLABELLED).sum()):
        notes.append(f"Left out {counted(n_unlabelled, 'row')} with no label.")
    return _in_order(columns, names, good_keys, codes, notes)


def _from_labels(column: pl.Series, notes: list[str]) -> tuple[dict[str, str], Ints, Mask]:
    if (n_distinct := column.n_unique()) <= 10 * MAX_CLASSES:
        names, codes, merged = distinct_labels(column)
        n_distinct = len(names)
    if n_distinct > MAX_CLASSES or (n_distinct > 10 and 2 * n_distinct > column.count()):
        raise InputError(
            f"'{column.name}' has {n_distinct:,} different values, so it looks like a measurement "
            "or an id. --target takes a column of classes, such as OK and the names of defects, "
            f"with at most {MAX_CLASSES}."
        )
    if merged:
        groups = "; ".join(quoted(group) for group in merged[:5])
        notes.append(f"Took these spellings as one class each: {groups}.")
    return names, codes, codes == UNLABELLED


def _from_flags(columns: list[pl.Series], notes: list[str]) -> tuple[dict[str, str], Ints, Mask]:
    raised = np.zeros((len(columns), len(columns[0])), dtype=np.bool_)
    unknown = np.zeros(len(columns[0]), dtype=np.bool_)
    for row, column in zip(raised, columns, strict=True):
        names, codes, _ = distinct_labels(column)
        if others := [names[key] for key in names if key not in FLAG_ON | FLAG_OFF]:
            raise InputError(
                "With several --target columns, each must hold 0 and 1 for one defect, but "
                f"'{column.name}' holds {quoted(others, 3)}."
            )
        row[:] = np.isin(codes, [number for number, key in enumerate(names) if key in FLAG_ON])
        if FLAG_OFF & names.keys():  # In a column of ticks, a blank is the 0.
            unknown |= codes == UNLABELLED
    rarest_first = np.argsort(raised.sum(axis=1), kind="stable")
    codes = np.where(raised.any(axis=0), rarest_first[raised[rarest_first].argmax(axis=0)], -1)
    if n_several := int((raised.sum(axis=0) > 1).sum()):
        notes.append(f"Counted {counted(n_several, 'row')} with several flags as the rarest one.")
    if never := [column.name for column, row in zip(columns, raised, strict=True) if not row.any()]:
        notes.append(f"No row is flagged as {quoted(never)}, so that cannot be learnt.")
    names = {label_key(column.name): column.name for column in columns}
    if len(names) < len(columns):
        raise InputError("Two --target columns differ only in case or spacing. Rename one.")
    return names, codes, (codes == UNLABELLED) & ~unknown


def _guess_good(keys: list[str], column: str) -> list[str]:
    """`keys` are the labels, the commonest first."""
    if set(keys) <= FLAG_OFF | FLAG_ON:
        words = words_in(column)
        if _GOOD_WORDS.intersection(words) and _BAD_WORDS.intersection(words):  # Pass/Fail
            return keys[:1]
        counts_good = bool(_GOOD_WORDS.intersection(words)) and not {"not", "no", "non"} & {*words}
        return [key for key in keys if key in (FLAG_ON if counts_good else FLAG_OFF)]
    denials = [key for key in keys if re.sub(r"^no[ _-]?", "", key) in set(keys) - {key}]
    plain = [key for key in keys if key.replace("_", " ") in _GOOD_WORDS]
    return plain or [key for key in keys if key in EMPTY_WORDS] or denials[: len(keys) == 2]


def _in_order(
    columns: tuple[str, ...], names: dict[str, str], good: list[str], codes: Ints, notes: list[str]
) -> Labels:
    keys = list(names)
    counts = np.bincount(codes + 1, minlength=len(keys) + 1)[1:]
    order = sorted(np.flatnonzero(counts), key=lambda k: (keys[k] not in good, natural(keys[k])))
    classes = tuple(names[keys[k]] for k in order)
    if len(classes) < 2:
        found = f"only {quoted(classes)}" if classes else "no labels"
        raise OneClassError(f"{quoted(columns)} holds {found}.")
    good_classes = tuple(names[keys[k]] for k in order if keys[k] in good)
    if good_classes == classes:
        raise InputError("Every label is taken as good. Use --good for the good ones alone.")
    if not good_classes:
        notes.append("No label is known to mean good. Name it with --good to get defect rates.")
    renumbered = np.full(len(keys) + 1, UNLABELLED)  # The spare entry keeps -1 at -1.
    renumbered[order] = np.arange(len(order))
    return Labels(
        columns=columns,
        classes=classes,
        good=good_classes,
        codes=renumbered[codes],
        notes=tuple(notes),
    )


def words_in(name: str) -> list[str]:
    """Split a column's name into its words.

    >>> words_in("QCPass"), words_in("IsOK"), words_in("batch_no #")
    (['qc', 'pass'], ['is', 'ok'], ['batch', 'no', '#'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W_]+|#", name_key(spaced))


def natural(text: str) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)
