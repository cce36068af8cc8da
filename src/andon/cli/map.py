from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from andon.cli.options import Drop, Files, Good, OutFolder, Seed, reads_a_table
from andon.cli.terminal import deliver, progress_bar

if TYPE_CHECKING:
    from andon.tables.table import ReadOptions


@reads_a_table
def map_regimes(
    files: Files,
    *,
    colour: Annotated[
        list[str] | None,
        Option(
            "--colour",
            "--color",
            metavar="COL",
            help="Colour by each part's result, a class or a measurement. Repeat it for one 0/1 "
            "column per defect.",
        ),
    ] = None,
    good: Good = None,
    method: Annotated[
        Literal["kohonen", "elastic"],
        Option(help="An elastic map is smoother, and places rows between its nodes."),
    ] = "kohonen",
    shape: Annotated[
        str | None,
        Option(metavar="ROWSxCOLUMNS", help="Such as 10x15. By default it grows with the table."),
    ] = None,
    out: OutFolder = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Let a category, an id or a leak shape the map."),
    ] = None,
    drop: Drop = None,
    seed: Seed = 0,
    reading: "ReadOptions",
) -> None:
    """Map the operating regimes, and list the rows that fit none."""
    with progress_bar() as progress:
        from andon._arguments import typed_shape
        from andon.mapping.job import map_regimes as job

        result = job(
            files,
            colour,
            good=good,
            method=method,
            shape=None if shape is None else typed_shape(shape),
            keep=keep or (),
            drop=drop or (),
            seed=seed,
            progress=progress,
            **reading,
        )
    deliver(result, out, "map")
