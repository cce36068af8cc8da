"""docs/options.md, made from the commands and the declarations of their options."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import typer

from andon.cli import make_app
from andon.export.options import ExportOptions
from andon.jobs import JOBS
from andon.jobs.voices import OWN_FIELDS
from andon.options import Option, declared
from andon.tables.options import ReadOptions, TableOptions

_INTRODUCTION = """\
<!-- Written by `python -m manual`. To change a text, edit the option's declaration. -->
# All options

`andon COMMAND --help` shows the same texts. **Keyword** is the option's name in
[Python](python.md) and in a [recipe](recipes.md). **Field** is its name on the
[web page](serve.md). An option that is *repeatable* may be given several times.
"""
_OF_A_JOB = "\nOn the web page: **{}**. It also takes the [reading options](#reading-options)."


def options_page() -> str:
    commands: Mapping[str, Any] = typer.main.get_command(make_app()).commands
    shared = declared(ReadOptions)
    lines = [_INTRODUCTION]
    for name, command in commands.items():
        elsewhere = shared if name in JOBS else {}
        own = [parameter for parameter in command.params if parameter.name not in elsewhere]
        entries = JOBS[name].options if name in JOBS else {}
        entries = declared(ExportOptions) if name == "export" else entries
        entries = {key: entry for key, entry in entries.items() if key not in elsewhere}
        more = _OF_A_JOB.format(JOBS[name].title) if name in JOBS else ""
        lines += [f"## andon {name}\n", f"{command.help}{more}\n", *_table(own, entries), ""]
    reading = [parameter for parameter in commands["check"].params if parameter.name in shared]
    lines += ["## Reading options\n", "Every command that reads a table takes these.\n"]
    lines += [*_table(reading, shared), "", "## Only for read_table\n"]
    own_entries = {key: e for key, e in declared(TableOptions).items() if key not in shared}
    return "\n".join([*lines, *_table([], own_entries), ""])


def _table(parameters: Iterable[Any], entries: Mapping[str, Option]) -> Iterator[str]:
    yield "| Option | Meaning | Keyword | Field |" if entries else "| Option | Meaning |"
    yield "|---" * (4 if entries else 2) + "|"
    for parameter in sorted(parameters, key=lambda each: each.param_type_name != "argument"):
        entry = entries.get(parameter.name)
        names = [f"`{entry.name}`", entry.label or OWN_FIELDS.get(entry.name, "")] if entry else []
        blanks = ["", ""] if entries else []
        yield _row(_spelling(parameter), _meaning(parameter, entry), *(names or blanks))
    for entry in entries.values():
        if entry.python_only:
            yield _row("Python only", entry.help, f"`{entry.name}`", "")


def _spelling(parameter: Any) -> str:
    placeholder = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return f"`{placeholder}`"
    value = "" if parameter.is_flag else f" {placeholder}"
    return ", ".join(f"`{flag}{value}`" for flag in [*parameter.opts, *parameter.secondary_opts])


def _meaning(parameter: Any, entry: Option | None) -> str:
    parts = [parameter.help]
    if entry and entry.within:
        parts.append("From {:,} to {:,}.".format(*entry.within))
    if parameter.envvar:
        parts.append(f"Or set `{parameter.envvar}`.")
    if parameter.required:
        parts.append("Required.")
    elif parameter.default is not None and parameter.default is not False:
        default = parameter.opts[0] if parameter.default is True else parameter.default
        parts.append(f"Default: `{default}`.")
    return " ".join(parts)


def _row(*cells: str) -> str:
    return "| " + " | ".join(re.sub(r"([|*<])", r"\\\1", cell) for cell in cells) + " |"
