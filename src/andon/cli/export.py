from pathlib import Path
from typing import Annotated

from typer import Option

from andon.cli.options import ModelFile
from andon.cli.terminal import say, say_notes


def export(
    model: ModelFile,
    *,
    to: Annotated[str, Option(metavar="FORMAT", help="onnx or sql.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to write. By default a file named after the model."),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="For SQL: sqlite (the default), postgresql or sqlserver."),
    ] = None,
    table: Annotated[
        str | None,
        Option(metavar="NAME", help="For SQL: the table or view to score. By default parts."),
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help="For SQL: goes before each added column's name.")
    ] = None,
) -> None:
    """Write a model as ONNX or SQL, to score parts without Python."""
    from andon._wording import quoted
    from andon.export.job import export_model

    path = out or f"{Path(model).stem}.{to.lower()}"
    written = export_model(model, to, path, dialect=dialect, table=table, prefix=prefix)
    say(f"Wrote {written.path}: {written.description}.")
    say(f"It reads {quoted(written.inputs, 12)}.")
    say(f"It gives {quoted(written.outputs, 12)}.")
    say_notes(written.notes)
