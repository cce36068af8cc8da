"""Column names: matching them as people type them, and making them usable."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from andon.errors import InputError
from andon.messages import quoted

_UNIT_AT_END = re.compile(r"(?<=.)(\[[^\[]*\]|\([^(]*\))$")  # People leave it out.


def name_key(name: str) -> str:
    """Fold case, padding and Unicode form.

    >>> name_key("  Melt  TEMP ")
    'melt temp'
    """
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def name_words(name: str) -> list[str]:
    return re.split(r"[\W_]+", name_key(name))


def match_names(columns: Iterable[str], wanted: Iterable[str]) -> dict[str, list[str]]:
    """Return for each wanted name the column called exactly so, or else all that share its key."""
    exact, wanted = dict.fromkeys(columns), list(wanted)
    by_key: dict[str, list[str]] = {}
    for column in exact if any(name not in exact for name in wanted) else ():
        by_key.setdefault(name_key(column), []).append(column)
    return {name: [name] if name in exact else by_key.get(name_key(name), []) for name in wanted}


def matching_columns(columns: Iterable[str], wanted: str) -> list[str]:
    """Do as `match_names` for one name."""
    columns = list(columns)
    return [wanted] if wanted in columns else match_names(columns, [wanted])[wanted]


def find_column(columns: Iterable[str], wanted: str) -> str:
    """Return the real name of the column that the user means, or say what comes close."""
    columns = list(columns)
    matches = matching_columns(columns, wanted) or [
        column for column in columns if name_key(_UNIT_AT_END.sub("", column)) == name_key(wanted)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"'{wanted}' could be any of {quoted(matches)}. Give the exact name.")
    by_key = {name_key(column): column for column in columns}
    near = [by_key[key] for key in difflib.get_close_matches(name_key(wanted), by_key)]
    advice = f"Did you mean {quoted(near)}?" if near else f"The columns are {quoted(columns, 12)}."
    raise InputError(f"There is no column '{wanted}'. {advice}")


def distinct_names(names: Sequence[str]) -> list[str]:
    """Trim the names, call blank ones by position and number the repeats.

    >>> distinct_names([" Temp", "Temp ", ""])
    ['Temp', 'Temp_2', 'column_3']
    """
    trimmed = [
        unicodedata.normalize("NFC", " ".join(map(str.strip, name.strip().splitlines())))
        or f"column_{position}"
        for position, name in enumerate(names, 1)
    ]
    # Polars would take these for patterns that select columns.
    trimmed = [f"{name}_" if re.fullmatch(r"\*|\^.*\$", name) else name for name in trimmed]
    reserved = set(trimmed)
    chosen: dict[str, None] = {}
    for name in trimmed:
        candidate, repeat = name, 1
        while candidate in chosen or (repeat > 1 and candidate in reserved):
            repeat += 1
            candidate = f"{name}_{repeat}"
        chosen[candidate] = None
    return list(chosen)
