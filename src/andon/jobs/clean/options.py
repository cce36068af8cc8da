from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Literal

from andon.errors import InputError
from andon.estimators.choices import Criterion, FillMethod
from andon.jobs.options import RESULT, Good, JobOptions, Seed, Time, Within, Xlsx
from andon.messages import say
from andon.options import Names, Option
from andon.tables.options import Sources


@dataclass(frozen=True)
class CleanOptions(JobOptions):
    source: Sources
    target: Annotated[
        Names | None,
        replace(RESULT, help=f"{RESULT.help} It is never changed, and not used for fills."),
    ] = None
    _: KW_ONLY
    good: Good = ()
    leave: Annotated[
        Names,
        Option("Do not change this column, and do not use it.", "Leave alone", offer="column"),
    ] = ()
    fill: Annotated[
        Names,
        Option("Use and fill this column, even if it is text.", "Fill anyway", offer="column"),
    ] = ()
    by: Within = ()
    time: Time = None
    ordered: Annotated[
        bool | None,
        Option(
            "Whether fills use the rows before and after. By default a test decides.",
            "Order of the rows",
            flags=("--ordered", "--unordered"),
        ),
    ] = None
    criterion: Annotated[
        Criterion | Literal["none"] | None,
        Option("The test for gross errors. By default robust.", "Test for gross errors"),
    ] = None
    method: Annotated[
        FillMethod,
        Option(
            "How to fill. With paper: three sigma, then a weighted mean of complete rows.", "Method"
        ),
    ] = "residual"
    seed: Seed = 0
    fill_all: Annotated[
        bool,
        Option(
            "Also fill columns of numbers that are mostly empty, or cannot be estimated, and rows "
            "with no reading.",
            "Fill all numbers",
        ),
    ] = False
    xlsx: Xlsx = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "paper" and self.ordered:
            raise InputError(
                say("{method:paper} takes no notice of row order. Leave out {ordered}.")
            )
