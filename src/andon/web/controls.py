"""The kinds of field that the forms are made of: lists of columns and labels, numbers, dates."""

import math
import re
from datetime import date
from functools import cache, partial
from typing import Any
from zoneinfo import available_timezones

from andon._arguments import typed_gap_codes
from andon.tables.labels import FLAG_OFF, FLAG_ON, label_key
from andon.web.forms import FIND, Choices, Field, Form
from andon.web.preview import Column

_SHOWN_LABELS = 4


def column(
    name: str, label: str, first: str = "category", blank: str = "None", **details: Any
) -> Field:
    """One column, those of the kind `first` at the top of the list."""
    offer = partial(_columns_by_kind, first)
    return Field(name, label, "one", offer, blank=blank, follows=(FIND,), **details)


def columns(name: str, label: str, **details: Any) -> Field:
    return Field(name, label, "several", _all_columns, follows=(FIND,), **details)


def result_column(name: str, label: str, **details: Any) -> Field:
    """The column of classes. It gives a list, to which `flag_columns` adds."""
    return column(name, label, convert=lambda chosen: [chosen], **details)


def flag_columns(keyword: str) -> Field:
    hint = "Where each defect has a 0/1 column: choose one as the result, and tick the others."
    return Field(
        "flags",
        "More result columns",
        "several",
        _flags,
        hint=hint,
        keyword=keyword,
        spelt=(),
        follows=(FIND,),
    )


def labels(name: str, label: str, *follows: str, hint: str) -> Field:
    return Field(name, label, "several", partial(_labels, follows), hint=hint, follows=follows)


def choice(name: str, label: str, default: str, others: str, **details: Any) -> Field:
    """One of a few words. Choosing `default` leaves the matter to the job."""
    offer = {word: word.replace("_", " ") for word in others.split()}
    return Field(name, label, "one", offer, blank=default, **details)


def tick(name: str, label: str, gives: bool = True, **details: Any) -> Field:
    return Field(name, label, "tick", {"yes": label}, lambda _: gives, **details)


def amount(name: str, label: str, hint: str) -> Field:
    return Field(name, label, "text", convert=_amount, hint=hint)


def whole(name: str, label: str, hint: str) -> Field:
    return Field(name, label, "text", convert=_whole, hint=hint)


def is_yes(word: str) -> bool:
    return word == "yes"


def days_off(text: str) -> list[str]:
    """Let only dates through, because the job takes any other text for the path of a file.

    >>> days_off("2024-12-24, 2024-12-27..2025-01-01")
    ['2024-12-24', '2024-12-27..2025-01-01']
    """
    spans = [span.split("..", 1) for span in re.split(r"[,;]", text) if span.strip()]
    return ["..".join(str(date.fromisoformat(day.strip())) for day in span) for span in spans]


def gap_codes(text: str) -> list[str]:
    """A comma parts two codes, unless it is a decimal mark.

    >>> gap_codes("-999,9; Bad, 9999,-200"), gap_codes("None")
    (['-999,9', 'Bad', '9999', '-200'], [])
    """
    codes = (code.strip() for code in re.split(r";|(?<!\d),|,(?!\d)", text))
    return typed_gap_codes(filter(None, codes))


@cache
def time_zones() -> Choices:
    return {zone: zone for zone in sorted(available_timezones() - {"localtime", "Factory"})}


def _amount(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):  # A thousand times apart in two locales
        raise ValueError(text)
    if not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(text)
    return value


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError(text)
    return int(text)


def _all_columns(form: Form) -> Choices:
    return {entry.name: entry.name for entry in form.preview.columns}


def _flags(form: Form) -> Choices:
    return {
        entry.name: entry.name
        for entry in form.preview.columns
        if entry.labels and set(map(label_key, entry.labels)) <= FLAG_ON | FLAG_OFF
    }


def _columns_by_kind(first: str, form: Form) -> Choices:
    def rank(entry: Column) -> tuple[bool, bool]:
        # Classes may be written as numbers, such as 0 and 1.
        return entry.role.kind != first, first == "category" and not entry.labels

    offer = {}
    for entry in sorted(form.preview.columns, key=rank):
        is_brief = 0 < len(entry.labels) <= _SHOWN_LABELS and len("".join(entry.labels)) < 50
        offer[entry.name] = entry.name + f" ({', '.join(entry.labels)})" * is_brief
    return offer


def _labels(follows: tuple[str, ...], form: Form) -> Choices:
    chosen = {name for field in follows for name in form.entered(field)}
    if len(chosen) > 1:  # Flags, whose classes are the columns themselves
        return {name: name for name in _all_columns(form) if name in chosen}
    found = (entry.labels for entry in form.preview.columns if entry.name in chosen)
    return {label: label for label in next(found, ())}
