"""Which columns make the log and how to read them, checked before any file is opened."""

from dataclasses import dataclass
from typing import Literal, get_args

from andon._arguments import check_choice
from andon.errors import InputError
from andon.tables.table import DeclaredRole

LogKind = Literal["intervals", "states", "samples"]
Ends = Literal["auto", "inclusive", "exclusive"]
Aggregate = Literal["sum", "mean"]
DurationUnit = Literal["ms", "s", "min", "h", "d"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    start: str | None = None
    end: str | None = None
    duration: str | None = None
    time: str | None = None
    value: str | None = None
    category: str | None = None  # Or the state
    by: str | None = None
    active: tuple[object, ...] = ()
    bin_width: int | None = None
    ends: Ends = "auto"
    duration_unit: DurationUnit | None = None
    aggregate: Aggregate = "sum"

    def __post_init__(self) -> None:
        check_choice("--ends", self.ends, get_args(Ends))
        check_choice("--aggregate", self.aggregate, get_args(Aggregate))
        check_choice("--duration-unit", self.duration_unit or "s", get_args(DurationUnit))
        is_intervals = self.start and (self.end or self.duration) and not (self.time or self.value)
        is_timed = self.time and bool(self.value) != bool(self.category)
        if not (is_intervals or (is_timed and not (self.start or self.end or self.duration))):
            raise InputError(
                "Name the log's columns in one of three ways: --start with --end or --duration "
                "for intervals, --time with --state for changes of state, or --time with --value "
                "for a sampled series."
            )
        if self.active and not self.category:
            raise InputError("--active names values of a column: give --category or --state too.")

    @property
    def kind(self) -> LogKind:
        return "intervals" if self.start else "samples" if self.value else "states"

    @property
    def columns(self) -> dict[str, str]:
        """Each named column under its part in the log. `time` is a start like any other."""
        parts = {
            "series": self.by,
            "start": self.start or self.time,
            "end": self.end,
            "duration": self.duration,
            "value": self.value,
            "category": self.category,
        }
        return {part: name for part, name in parts.items() if name}

    @property
    def hints(self) -> dict[str, DeclaredRole]:
        roles: dict[str, DeclaredRole] = {
            "series": "category",
            "start": "time",
            "end": "time",
            "value": "number",
            "category": "category",
        }
        return {name: roles[part] for part, name in self.columns.items() if part in roles}
