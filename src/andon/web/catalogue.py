"""The jobs that the page offers, and the form of each."""

from dataclasses import dataclass

from andon._arguments import typed_shape
from andon.web import controls
from andon.web.controls import amount, choice, column, columns, is_yes, labels, tick, whole
from andon.web.forms import Field


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    title: str
    question: str
    main: tuple[Field, ...]
    more: tuple[Field, ...]  # Folded away until asked for

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.main + self.more

    @property
    def needs_model(self) -> bool:
        return _MODEL in self.main


_SEPARATORS = {word: word for word in ("comma", "semicolon", "tab", "space", "|")}
_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp1255": "Hebrew (cp1255)",
    "cp1256": "Arabic (cp1256)",
    "cp1257": "Baltic (cp1257)",
    "cp1258": "Vietnamese (cp1258)",
    "cp874": "Thai (cp874)",
    "cp932": "Japanese (cp932)",
    "gb18030": "Chinese, simplified (gb18030)",
    "cp950": "Chinese, traditional (cp950)",
    "cp949": "Korean (cp949)",
}
READING = (
    Field("sheet", "Sheet", "one", lambda form: {name: name for name in form.preview.sheets}),
    Field("separator", "Separator", "one", _SEPARATORS),
    choice("decimal", "Decimal mark", "Automatic", "point comma"),
    Field("encoding", "Encoding", "one", _ENCODINGS),
    Field(
        "day_first",
        "Order in dates",
        "one",
        {"yes": "Day first: 31/01", "no": "Month first: 01/31"},
        is_yes,
        spelt=("--day-first", "--month-first"),
    ),
    whole("header_row", "Row of names", "Its number as Excel shows it, or 0 for none."),
    Field(
        "missing",
        "Gap codes",
        "text",
        convert=controls.gap_codes,
        hint="What stands for no reading, such as -9999; Bad. Or: none.",
    ),
)

_RESULT = "Result column"
_GOOD_HINT = "If you tick none, a label such as OK, - or 0 is taken as good."
_GOOD = labels("good", "Good labels", "target", "flags", hint=_GOOD_HINT)
_FLAGS = controls.flag_columns("target")
_OPTIONAL_TARGET = controls.result_column(
    "target", _RESULT, hint="What inspection found for each part, if the table has that."
)
_DROP = columns("drop", "Leave out")
_KEEP = columns("keep", "Use anyway", hint="Columns that only look like an id or a leak.")
_GROUP = column("group", "Group", "id", hint="Test on whole groups of this column, such as lots.")
_TIME = column("time", "Time", "time", blank="Automatic", hint="When each row was recorded.")
_SEED = whole("seed", "Seed", "A whole number. The same seed gives the same result.")
_MODEL = Field(
    "saved", "Model", "one", lambda form: form.models, required=True, keyword="model", spelt=()
)
_YES_OR_NO = {"yes": "yes", "no": "no"}

_ANALYZE = Job(
    title="Analyse defects",
    question="What goes with my defects, and where should I run?",
    main=(
        controls.result_column(
            "target", _RESULT, hint="What inspection found for each part.", required=True
        ),
        _GOOD,
    ),
    more=(
        _FLAGS,
        _DROP,
        _KEEP,
        columns("settings", "Adjustable settings", hint="The process window limits only these."),
        amount("miss_cost", "Cost of a missed defect", "A number, such as 1500 or 2.5."),
        amount("alarm_cost", "Cost of a false alarm", "A number. Give both costs or neither."),
        choice("model", "Kind of model", "committee", "tree bayes network heuristic neurofuzzy"),
        _GROUP,
        _TIME,
        choice("validate", "Test", "blocks", "forward", hint="Forward learns only from the past."),
        _SEED,
        tick(
            "no_balance",
            "Do not count a rare class as much as a common one",
            gives=False,
            keyword="balance",
        ),
        tick("reference", "Also compare gradient boosting"),
        tick("sweep", "Plot score against each classifier's parameters"),
    ),
)
_CLEAN = Job(
    title="Clean the table",
    question="Can I have it without wrong and missing values?",
    main=(_OPTIONAL_TARGET, _GOOD),
    more=(
        _FLAGS,
        columns("leave", "Leave alone", hint="Neither changed nor learnt from."),
        columns("fill", "Fill anyway", hint="Filled even if they are text or flags."),
        _TIME,
        Field(
            "ordered",
            "Neighbouring rows inform a fill",
            "one",
            _YES_OR_NO,
            is_yes,
            spelt=("--ordered", "--unordered"),
        ),
        choice(
            "criterion",
            "Test for gross errors",
            "Automatic",
            "robust three_sigma grubbs charlier chauvenet dixon romanovsky none",
        ),
        choice("method", "Method", "residual", "paper"),
        _SEED,
        tick(
            "fill_all",
            "Also fill numbers that are mostly empty, or that a constant would fill as well",
        ),
    ),
)
_MAP = Job(
    title="Map the regimes",
    question="Which operating regimes do I have?",
    main=(
        controls.result_column("colour", "Colour by", hint="A result, a class or a measurement."),
        labels("good", "Good labels", "colour", "flags", hint=_GOOD_HINT),
    ),
    more=(
        controls.flag_columns("colour"),
        _DROP,
        _KEEP,
        choice("method", "Method", "kohonen", "elastic", hint="An elastic map is smoother."),
        Field("shape", "Grid", "text", convert=typed_shape, hint="Such as 10x15."),
        _SEED,
    ),
)
_ACTIVITY = Job(
    title="Track activity",
    question="Is this machine or team working as it usually does?",
    main=(
        column("start", "Start", "time", hint="For a log of intervals."),
        column("end", "End", "time", hint="With Start."),
        column("duration", "Duration", "number", hint="With Start, if there is no end."),
        column("time", "Time", "time", hint="Instead of Start, for states or readings."),
        column("state", "State", hint="With Time: the state that begins then."),
        column("value", "Value", "number", hint="With Time: what was read then."),
        column("by", "Machine or team", hint="One series for each."),
        column("category", "Task", hint="With Start: what was done."),
        labels("active", "Counts as work", "state", "category", hint="States or tasks."),
    ),
    more=(
        Field("bin", "Length of a bin", "text", hint="Such as 30m or 1h."),
        Field(
            "timezone", "Time zone", "one", lambda form: controls.time_zones(), blank="As written"
        ),
        Field("country", "Public holidays", "text", hint="A country, such as CZ, US or DE-BY."),
        Field(
            "holidays",
            "Other days off",
            "text",
            convert=controls.days_off,
            hint="Dates such as 2024-12-24, 2024-12-27..2025-01-01.",
            spelt=("--holiday",),
        ),
        whole("days", "Days to forecast", "A whole number; 7 if blank."),
        amount("false_alerts", "False alerts a month", "How many you will bear; 1 if blank."),
        choice("method", "Method", "Automatic", "last_week median yesterday network kohonen"),
        choice("ends", "An end's own second", "Automatic", "inclusive exclusive"),
        choice("duration_unit", "Unit of the duration", "Automatic", "ms s min h d"),
        choice("aggregate", "Values in one bin", "sum", "mean"),
        _SEED,
    ),
)
JOBS = {
    "check": Job(
        title="Check the export",
        question="Can I trust this export?",
        main=(_OPTIONAL_TARGET, _GOOD),
        more=(_FLAGS,),
    ),
    "clean": _CLEAN,
    "analyze": _ANALYZE,
    "predict": Job(
        title="Score parts",
        question="Are these new parts good?",
        main=(
            _MODEL,
            choice("format", "Kind of file", "Like the input", "xlsx csv parquet", spelt=()),
        ),
        more=(),
    ),
    "update": Job(
        title="Update a model",
        question="Can my model learn from these inspected parts?",
        main=(_MODEL,),
        more=(_GROUP, _SEED),
    ),
    "map": _MAP,
    "activity": _ACTIVITY,
}
