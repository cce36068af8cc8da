import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from andon.cli.terminal import show


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("andon-demo"),
    examples: Annotated[
        bool, Option("--examples", help="Only write the files that the manual's examples read.")
    ] = False,
) -> None:
    """Run on simulated data with known answers: a moulding export and a machine log."""
    if examples:
        from andon.simulation.examples import write_examples

        show(write_examples(out))
        return
    from andon.simulation import moulding
    from andon.simulation.activity import ARGUMENTS, INCIDENTS, write_machine_log
    from andon.simulation.moulding import CAUSES, TARGET, TROUBLES, moulding_shots, write_export

    export, new_parts = out / "simulated_moulding.csv", out / "simulated_new_parts.csv"
    write_export(moulding_shots(troubles=True, measured=True), export)
    later = moulding_shots(200, seed=1, troubles=True, measured=True)
    write_export(later.drop(TARGET, "Scrapped"), new_parts)
    show(f"Wrote a simulated export, {export}, with these causes planted:")
    for defect, cause in CAUSES.items():
        show(f"  {defect}: {cause}")
    for source, trouble in TROUBLES.items():
        show(f"  {source} {trouble}")
    _run("analyze", export, "--target", TARGET, "--out", out)
    _run("predict", out / "model.andon", new_parts, "--out", out / "scored.xlsx")

    show(f"\nThe same export has a measured {moulding.MEASURED}, with these drivers planted:")
    for driver, effect in moulding.DRIVERS.items():
        show(f"  {driver}: {effect}")
    limits = "--lower", str(moulding.LOWER), "--upper", str(moulding.UPPER)
    settings = "--settings", "Cycle time [s]", "--out", out / "length"
    _run("analyze", export, "--target", moulding.MEASURED, *limits, *settings)

    log = out / "simulated_machine_log.csv"
    write_machine_log(log)
    show(f"\nWrote a simulated machine log, {log}, with these incidents planted:")
    for machine, incident in INCIDENTS.items():
        show(f"  {machine} {incident}")
    _run("activity", log, *ARGUMENTS, "--out", out / "activity")


def _run(*words: str | Path) -> None:
    """Show a command, then run exactly that."""
    from andon.cli import make_app

    arguments = [word.as_posix() if isinstance(word, Path) else word for word in words]
    show(f"\n$ andon {shlex.join(arguments)}")
    make_app(arguments)(arguments, "andon", standalone_mode=False)
