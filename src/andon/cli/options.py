"""Arguments and options that mean the same on every command."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from andon.errors import InputError

if TYPE_CHECKING:
    from andon.tables.table import DeclaredRole, ReadOptions

Files = Annotated[
    list[str],
    Argument(
        help="A table (CSV, Excel, Parquet and more), several with the same columns, or a "
        "database URL with --query.",
        show_default=False,
    ),
]
OutFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where to write. By default a folder named after the input."),
]
Good = Annotated[
    list[str] | None, Option(metavar="LABEL", help="A label that means a good part. Repeatable.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the work out on this Dask scheduler.")
]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out.")]
Group = Annotated[
    str | None, Option(metavar="COL", help="Hold out whole groups of this column, such as lots.")
]
ModelFile = Annotated[str, Argument(help="A model.andon written by analyze or update.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
TARGET_HELP = "The column with each part's result. Repeat it for one 0/1 column per defect."


def _reading(metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel="If the table is misread")


def _read_options(
    *,
    encoding: Annotated[str | None, _reading("NAME", "Such as utf-8 or cp1250.")] = None,
    separator: Annotated[str | None, _reading("CHAR", "One character, tab or space.")] = None,
    decimal: Annotated[str | None, _reading("CHAR", "The decimal mark: . or ,")] = None,
    header_row: Annotated[int | None, _reading("N", "The row of names, or 0 for none.")] = None,
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")] = None,
    day_first: Annotated[
        bool | None, _reading(None, "How to read 01/02/2024.", "--day-first/--month-first")
    ] = None,
    missing: Annotated[
        list[str] | None, _reading("CODE", "A code or word for a gap, or none. Repeatable.")
    ] = None,
    role: Annotated[
        list[str] | None, _reading("COL=ROLE", "number, category, time or id. Repeatable.")
    ] = None,
    query: Annotated[
        str | None, Option(metavar="SQL", help="The SELECT to run, when FILE is a database URL.")
    ] = None,
) -> "ReadOptions":
    from andon._arguments import typed_gap_codes

    roles = {}
    for entry in role or ():
        column, _, kind = entry.rpartition("=")
        if not column:
            raise InputError(f"--role takes COLUMN=ROLE, such as Cavity=category, not '{entry}'.")
        roles[column] = cast("DeclaredRole", kind.strip().lower())
    return {
        "encoding": encoding,
        "separator": separator,
        "decimal": decimal,
        "header_row": header_row,
        "sheet": sheet,
        "day_first": day_first,
        "missing": typed_gap_codes(missing) if missing else None,
        "roles": roles,
        "query": query,
    }


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options, gathered into its `reading` parameter."""
    shared = inspect.signature(_read_options).parameters
    own = inspect.signature(command).parameters

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        reading = _read_options(**{name: values.pop(name) for name in shared})
        command(**values, reading=reading)

    parameters = [*(own[name] for name in own if name != "reading"), *shared.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
