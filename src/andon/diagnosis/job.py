"""`analyze`, from the table to the result."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Unpack, get_args

import numpy as np

from andon._arguments import as_list, check_choice, check_seed
from andon._arrays import Mask
from andon._wording import quoted
from andon._work import Progress, silent
from andon.diagnosis import guests, sweeps
from andon.diagnosis.advice.costs import risk_limit
from andon.diagnosis.candidates import CANDIDATES, warm_up
from andon.diagnosis.conclusion import Pricing, conclude
from andon.diagnosis.folds import Validation, plan_split
from andon.diagnosis.grading import grader_for
from andon.diagnosis.result import Diagnosis
from andon.diagnosis.study import Study, prepare
from andon.diagnosis.trials import BASELINE, Experiment
from andon.errors import InputError
from andon.tables.labels import read_labels
from andon.tables.names import find_column, matching_columns
from andon.tables.reader import Source, read_table
from andon.tables.table import DeclaredRole, ReadOptions, Table


def analyze(
    source: Source,
    target: str | Sequence[str],
    *,
    good: object = (),
    model: str = "committee",
    keep: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    settings: str | Sequence[str] = (),
    miss_cost: float | None = None,
    alarm_cost: float | None = None,
    group: str | None = None,
    time: str | None = None,
    validate: Validation = "blocks",
    balance: bool = True,
    compare: Mapping[str, Any] | None = None,
    reference: bool = False,
    sweep: bool = False,
    seed: int = 0,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Diagnosis:
    """Find what goes with each class of `target`, grade a model honestly, and fit it on all rows.

    Parameters
    ----------
    source : path, list of paths, database URL, frame or Table
    target : str or list of str
        The column of labels, or one 0/1 column per defect.
    good : label or list of labels
        What a good part is called. By default a label such as OK, "-" or a flag's 0.
    model : "committee", "tree", "bayes", "network", "heuristic" or "neurofuzzy"
    keep, drop : column or list of columns
        Use these although they look like ids or leaks; leave these out.
    settings : column or list of columns
        Those that can be adjusted. The process window then limits only these.
    miss_cost, alarm_cost : float
        The cost of passing a defect and of flagging a good part. With both, the model decides by
        least expected cost.
    group : str
        Hold out whole groups of this column, such as lots.
    time : str
        The column that says when a part was made. By default the finest column of dates.
    validate : "blocks" or "forward"
        "forward" learns only from the past.
    balance : bool
        Whether a rare class counts as much as a common one.
    compare : dict of names and scikit-learn classifiers
        These join the comparison, on the same folds. They cannot be saved.
    reference : bool
        Add scikit-learn's gradient boosting to the comparison.
    sweep : bool
        Add the curves of score and time against the classifiers' main parameters.
    seed : int
        The same seed gives the same result.
    cluster : str
        The address of a Dask scheduler that runs the folds and sweeps, with the same result.
    progress : callable
        Called with the current step, its pieces done, and their number.
    **options
        As for `read_table`.

    Nothing is written: see `andon.write_results` and `Diagnosis.model.save`.
    """
    check_choice("--model", model, list(CANDIDATES))
    check_choice("--validate", validate, get_args(Validation))
    check_seed(seed)
    flag_from = risk_limit(miss_cost, alarm_cost)
    others = _guests(compare or {}, reference, seed)
    targets = as_list(target)
    hints: dict[str, DeclaredRole] = dict.fromkeys(targets, "category")
    hints |= {group: "id"} if group else {}
    hints |= {time: "time"} if time else {}
    progress("Reading the table", 0, 1)
    table = read_table(source, hints=hints, **options)
    labels = read_labels(table.frame, targets, as_list(good))
    if flag_from and not labels.good:
        raise InputError("Costs need to know which parts are good. Name their label with --good.")
    study = prepare(table, labels, keep=as_list(keep), drop=as_list(drop), group=group, time=time)
    adjustable = _adjustable(table, study, as_list(settings))
    table = table.without_rows()  # The study has them now.
    split = plan_split(study, validate, seed)
    grader = grader_for(study, split, seed)

    warm_up(progress)
    if (others or sweep) and find_spec("pandas"):
        import_module("pandas")  # Else scikit-learn's tools do, and other threads see it half made.
    classifiers = {name: make(seed) for name, make in CANDIDATES.items()}
    experiment = Experiment(study, classifiers, model, balance, int(seed), others)
    outcome = experiment.carry_out(split, adjustable, progress, cluster)
    curves = sweeps.sweep(study, split.folds, balance, seed, progress, cluster) if sweep else ()
    progress("Summing up", 0, 1)
    pricing = Pricing(miss_cost or 0, alarm_cost or 0, flag_from) if flag_from else None
    return conclude(table, labels, experiment, split, grader, outcome, pricing, curves)


def _guests(compare: Mapping[str, Any], reference: bool, seed: int) -> list[guests.Guest]:
    if not isinstance(compare, Mapping) or compare.keys() & {*CANDIDATES, BASELINE}:
        raise InputError("compare takes a dict of new names and scikit-learn classifiers.")
    boosting = {"gradient boosting": guests.reference(seed)} if reference else {}
    return [guests.Guest(name, estimator) for name, estimator in {**boosting, **compare}.items()]


def _adjustable(table: Table, study: Study, settings: Sequence[str]) -> Mask | None:
    # 'a,b' lists two columns, unless a column is called that.
    listed = [[s] if matching_columns(table.frame.columns, s) else s.split(",") for s in settings]
    names = [find_column(table.frame.columns, name) for entry in listed for name in entry]
    inputs = [column.name for column in study.inputs]
    for entry in study.excluded:
        if entry.column in names:
            raise InputError(f"--settings names '{entry.column}', which {entry.reason}.")
    if target := set(names) - set(inputs):
        raise InputError(f"{quoted(target)} is the target, so --settings cannot name it.")
    return np.isin(inputs, names) if names else None
