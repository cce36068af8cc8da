from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from andon.cli.options import (
    TARGET_HELP,
    Cluster,
    Drop,
    Files,
    Good,
    Group,
    OutFolder,
    Seed,
    reads_a_table,
)
from andon.cli.terminal import deliver, progress_bar

if TYPE_CHECKING:
    from andon.tables.table import ReadOptions


@reads_a_table
def analyze(
    files: Files,
    *,
    target: Annotated[list[str], Option(metavar="COL", help=TARGET_HELP)],
    good: Good = None,
    out: OutFolder = None,
    model: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The model to save: committee, tree, bayes, network, heuristic or neurofuzzy.",
        ),
    ] = "committee",
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Use a column that looks like an id or a leak."),
    ] = None,
    drop: Drop = None,
    settings: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column that can be adjusted, for the window. Repeatable."),
    ] = None,
    miss_cost: Annotated[
        float | None, Option(metavar="MONEY", help="The cost of passing a defective part.")
    ] = None,
    alarm_cost: Annotated[
        float | None, Option(metavar="MONEY", help="The cost of flagging a good part.")
    ] = None,
    group: Group = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="When a part was made. By default the finest dates.")
    ] = None,
    validate: Annotated[
        Literal["blocks", "forward"], Option(help="With forward, learn only from the past.")
    ] = "blocks",
    balance: Annotated[bool, Option(help="Count a rare class as much as a common one.")] = True,
    reference: Annotated[
        bool, Option("--reference", help="Also compare gradient boosting, which nobody can read.")
    ] = False,
    sweep: Annotated[
        bool, Option("--sweep", help="Plot score and time against each classifier's parameters.")
    ] = False,
    seed: Seed = 0,
    cluster: Cluster = None,
    reading: "ReadOptions",
) -> None:
    """Find what goes with each defect, and save a model that scores new parts."""
    with progress_bar() as progress:
        from andon.diagnosis.job import analyze as job

        result = job(
            files,
            target,
            good=good,
            model=model,
            keep=keep or (),
            drop=drop or (),
            settings=settings or (),
            miss_cost=miss_cost,
            alarm_cost=alarm_cost,
            reference=reference,
            sweep=sweep,
            group=group,
            time=time,
            validate=validate,
            balance=balance,
            seed=seed,
            cluster=cluster,
            progress=progress,
            **reading,
        )
    deliver(result, out, "analyze")
