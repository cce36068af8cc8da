"""Write new values into a column, and list what was changed or doubted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from andon._arrays import Codes, Floats, Ints
from andon._wording import repeated
from andon.dataset.coded import coded_rows
from andon.dataset.rows import RowNames
from andon.estimators.gross_errors.slips import Cause
from andon.jobs.clean.result import GAP, GAP_CODE, GROSS_ERROR, Sheet
from andon.jobs.clean.selection import Column, may_be_reading
from andon.jobs.clean.spelling import Spelling, has_units, is_kept_as_text
from andon.tables.gap_codes import find_gap_codes

_MOST_DECIMALS, _MOST_DIGITS = 6, 15
_SAMPLE = 5000
_MOST_LEVELS = 64
_NO_CHANGES = pl.DataFrame(
    schema={"row": pl.Int64, **dict.fromkeys(["column", "old", "new", "why"], pl.String)}
)
_NO_SUSPECTS = _NO_CHANGES.drop("old").rename({"new": "value"})
_CAUSES = {
    Cause.ROW: "far out, and its row contradicts it",
    Cause.ZERO: "a logger's zero",
    Cause.POINT: "a slipped decimal point",
    Cause.SIGN: "a wrong sign",
    Cause.SWAP: "swapped digits",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """What happens to one column. Rows are the table's, from 0."""

    column: Column
    after: Floats  # The whole column, as numbers or codes
    filled: Ints
    errors: Ints
    causes: Codes  # Of each error
    suspects: Ints
    spared: bool  # Whether the suspects stay because they go with the target

    @property
    def changed(self) -> Ints:
        return np.concatenate([self.filled, self.errors])


def rounded_like(fills: Floats, known: Floats) -> Floats:
    """Feign no precision, and no new value where a few known ones recur, as codes do."""
    sample = known[:: len(known) // _SAMPLE + 1]
    if len(np.unique(sample)) <= min(_MOST_LEVELS, len(sample) / 10):
        levels = np.unique(known)
        nearest = levels[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, fills)]
        return np.where(np.isnan(fills), np.nan, nearest)
    roundings = [partial(_to_decimals, n) for n in range(_MOST_DECIMALS + 1)]
    roundings += [partial(_to_digits, n) for n in range(3, _MOST_DIGITS + 1)]
    rounded = next((way for way in roundings if _agree(way(sample), sample)), roundings[-1])
    within: Floats = rounded(fills).clip(known.min(), known.max())
    return within + 0.0  # Which turns -0 into 0


def _to_decimals(decimals: int, values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        rounded = values.round(decimals)
    return np.where(np.isinf(rounded), values, rounded)


def _to_digits(digits: int, values: Floats) -> Floats:
    return pl.Series(values).round_sig_figs(digits).to_numpy()


def _agree(rounded: Floats, values: Floats) -> bool:
    return bool((np.abs(rounded - values) <= 1e-14 * np.abs(values)).all())


class Editor:
    """Holds the table as values, as a frame with its words and codes, and in its own spelling."""

    def __init__(self, spelling: Spelling, criterion: str) -> None:
        self.table, self.spelling = spelling.table, spelling
        self.values = {column.name: column for column in self.table.frame}
        self.cleaned = {column.name: column for column in self.table.as_written()}
        self.spelt = {name: spelling.cells(name) for name in self.values}
        causes = _CAUSES if criterion == "robust" else {Cause.ROW: criterion.replace("_", " ")}
        self.reasons = pl.Series([GAP, *(f"{GROSS_ERROR}: {why}" for why in causes.values())])
        self._changes, self._suspects = [_NO_CHANGES], [_NO_SUSPECTS]

    def apply(self, edit: Edit) -> None:
        name, levels, rows = edit.column.name, edit.column.levels, edit.changed
        if len(edit.suspects):
            why = (
                "such values go with the target" if edit.spared else "nothing shows it to be wrong"
            )
            whys = repeated(f"far out, but {why}", len(edit.suspects))
            self._suspects.append(self._listed(name, edit.suspects, "value", why=whys))
        if len(rows):
            new, dtype = pl.Series(edit.after[rows], nan_to_null=True), self.values[name].dtype
            new = new.cast(dtype) if levels is None else levels.gather(new.cast(pl.Int64))
            causes = np.append(np.zeros(len(edit.filled), np.uint8), edit.causes)
            if levels is None and dtype == pl.Float64:  # The column is there already: no copy.
                self.values[name] = pl.Series(name, edit.after, nan_to_null=True)
            else:
                self.values[name] = self.values[name].clone().scatter(rows, new)
            self._put(name, rows, new, self.reasons[causes])

    def blank_lost_codes(self, spared: Sequence[str], cleared: set[str], guessed: bool) -> None:
        """Blank the gap codes that are left, unless the reader would still know them for codes.

        A `cleared` column keeps none, because it will be taken for plain numbers.
        """
        left: dict[tuple[str, float], Ints] = {}
        columns = []
        for name in (name for name in self.table.gap_codes if name not in spared):
            numbers, is_gap = (
                self.values[name].cast(pl.Float64).clone(),
                self.values[name].is_null(),
            )
            for code, rows in coded_rows(self.table, name).items():
                if len(rows := rows[is_gap.to_numpy()[rows]]):
                    left[name, code] = rows
                    numbers.scatter(rows, code)
            columns.append(numbers)
        known = find_gap_codes(columns) if left else {}
        for (name, code), rows in left.items():
            is_lost = name in cleared or code not in known.get(name, ())
            if is_lost and not (guessed and may_be_reading(code)):
                blanks = self.values[name].gather(rows)
                self._put(name, rows, blanks, repeated(GAP_CODE, len(rows)))

    def changes(self, names: RowNames) -> pl.DataFrame:
        return _in_order(self._changes, names)

    def suspects(self, names: RowNames) -> pl.DataFrame:
        return _in_order(self._suspects, names)

    def for_csv(self) -> Sheet:
        return Sheet(pl.DataFrame(self.spelt), self.spelling.units_row(cells_have_units=True))

    def for_excel(self) -> Sheet:
        """Numbers are numbers there, so their units move to a row under the header."""
        columns = dict(self.cleaned)
        for name in (name for name in columns if has_units(self.table, name)):
            values, words = self.values[name], columns[name]
            has_words = words.null_count() < values.null_count()
            columns[name] = values.cast(pl.String).fill_null(words) if has_words else values
        return Sheet(pl.DataFrame(columns), self.spelling.units_row(cells_have_units=False))

    def _put(self, name: str, rows: Ints, new: pl.Series, why: pl.Series) -> None:
        """List a change that `values` holds already, and make it in the other two forms."""
        cells, written, values = self.spelt[name], self.cleaned[name], self.values[name]
        text = self.spelling.like(new, cells)
        self._changes.append(self._listed(name, rows, "old", new=text, why=why))
        if is_kept_as_text(self.table, name):
            self.cleaned[name] = written.clone().scatter(rows, self.spelling.like(new, written))
        elif written.null_count() == self.table.frame[name].null_count():
            self.cleaned[name] = values
        else:  # Gaps that stay keep their word or code.
            written = written.clone().scatter(rows, new.cast(written.dtype))
            self.cleaned[name] = written if written.null_count() < values.null_count() else values
        is_text = cells.dtype == pl.String
        self.spelt[name] = cells.clone().scatter(rows, text) if is_text else self.cleaned[name]

    def _listed(self, name: str, rows: Ints, title: str, **more: pl.Series) -> pl.DataFrame:
        cells, names = self.spelt[name][rows].cast(pl.String), repeated(name, len(rows))
        return pl.DataFrame({"row": rows + 1, "column": names, title: cells, **more})


def _in_order(parts: Sequence[pl.DataFrame], names: RowNames) -> pl.DataFrame:
    """Add each row's number in its own file, and the file and the id where there are any."""
    listing = pl.concat(parts).sort("row", maintain_order=True)
    file, row, part = names.frame(listing["row"].to_numpy() - 1)
    known_by = [file] * (names.table.files is not None) + [part] * bool(names.id_column)
    return listing.with_columns(row.alias("file_row"), *known_by)
