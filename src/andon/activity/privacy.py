"""A log may be about people, so only the columns that were named reach an output."""

import re

from andon._wording import quoted
from andon.tables.table import Table


def public_notes(table: Table, named: list[str]) -> list[str]:
    """The reader's notes, without the names or cells of any column that was not named."""
    public = "|".join(re.escape(quoted([name])) for name in (*named, table.name))
    # Cells may hold quotes themselves, so all goes from the first private quote to the last.
    private = re.compile(rf"^((?:{public}|\w'\w|[^'])*+)'.*'", re.DOTALL)
    others = [quoted([name]) for name in table.frame.columns if name not in named]
    return [
        private.sub(r"\1…", note)
        for note in table.notes
        if re.search(public, note) or not any(name in note for name in others)
    ]
