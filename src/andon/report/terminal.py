"""What the jobs' terminal texts have in common."""

from collections.abc import Sequence

from andon._wording import quoted
from andon.tables.selection import Exclusion

PRINTED_LINES = 8


def left_out(excluded: Sequence[Exclusion]) -> list[str]:
    """Give the first columns a line each, with the reason, and name the rest on one line."""
    lines = [f"Left out: '{entry.column}' {entry.reason}." for entry in excluded[:PRINTED_LINES]]
    if rest := excluded[PRINTED_LINES:]:
        lines.append(f"Also left out: {quoted(entry.column for entry in rest)}.")
    return lines
