"""Options are declared once, and messages name them as data."""

import ast
import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path
from string import Formatter

import pytest
import typer

import andon
from andon.cli import make_app
from andon.export.options import ExportOptions
from andon.jobs import JOBS
from andon.jobs.voices import TERMINAL, Page, flag_of
from andon.messages import option, say, worded
from andon.options import declared
from andon.simulation.moulding import moulding_shots

SOURCE = Path(andon.__file__).parent
TREES = {path: ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
NAMES = {*declared(ExportOptions), *(name for job in JOBS.values() for name in job.options)}


def test_each_interface_names_an_option_its_own_way():
    with pytest.raises(andon.InputError, match="both miss_cost= and alarm_cost=") as raised:
        andon.analyze(moulding_shots(100), "Defect", miss_cost=5)
    message = pickle.loads(pickle.dumps(raised.value)).message
    assert "both --miss-cost and --alarm-cost" in worded(message, TERMINAL)
    assert "both “Cost of a missed defect” and “Cost of a false" in worded(message, Page("analyze"))


def test_a_value_goes_with_its_option():
    message = say("{day_first:false}, {roles:A=id}, {}", option("keep", "Lot no"))
    assert message == "day_first=False, roles={'A': 'id'}, keep='Lot no'"
    assert worded(message, TERMINAL) == '--month-first, --role A=id, --keep "Lot no"'
    assert worded(message, Page()) == (
        "“Order in dates: month first”, “Read as: id”, “Use anyway: Lot no”"
    )


def test_users_text_is_never_reworded():
    assert worded(say("'{}' is odd.", "--good {good}"), Page()) == "'--good {good}' is odd."


def test_every_template_is_a_literal_that_names_real_options_and_all_its_values():
    for path, tree in TREES.items():
        for call in ast.walk(tree):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "say":
                template, *values = call.args
                assert isinstance(template, ast.Constant), f"{path}:{call.lineno}"
                fields = [name for _, name, _, _ in Formatter().parse(template.value)]
                assert fields.count("") == len(values), f"{path}:{call.lineno}"
                assert set(filter(None, fields)) <= NAMES | {"job"}, f"{path}:{call.lineno}"


def test_library_code_spells_no_flag():
    flags = re.compile("|".join(rf"{flag_of(name)}\b" for name in NAMES))
    for path, tree in TREES.items():
        if not {"cli", "web", "simulation"} & set(path.parts) and path.name != "options.py":
            docs = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            texts = (n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in docs)
            assert [n.value for n in texts if flags.search(str(n.value))] == [], path


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_the_function_and_the_command_take_the_declared_options(job):
    function = getattr(andon, job.function_name)
    assert list(inspect.signature(function).parameters) == list(job.options)
    assert all(f"\n{name}" in function.__doc__ for name in job.options)
    typed = {
        parameter.name for parameter in typer.main.get_command(make_app()).commands[job.name].params
    }
    declared = {name for name, entry in job.options.items() if not entry.python_only}
    assert typed == declared | {"out" if job.writes_folder else "report"}


def test_a_misspelt_keyword_names_the_function():
    with pytest.raises(TypeError, match=r"analyze\(\) got an unexpected keyword argument 'sed'"):
        andon.analyze("shots.csv", "Defect", sed=1)


def test_the_commands_load_no_numerical_library():
    code = "import sys, andon.cli; print({'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_on_windows_only_stars_and_question_marks_are_patterns(cli, tmp_path, monkeypatch):
    for name, n_rows in (("shots[1].csv", 3), ("shots1.csv", 4), ("Pa$$word.csv", 5)):
        (tmp_path / name).write_text("a,b\n" + "1,2\n" * n_rows)
    main, seen = typer.core.TyperGroup.main, []

    def spy(self, *arguments, **keywords):
        seen.append(keywords["windows_expand_args"])
        return main(self, *arguments, **keywords)

    monkeypatch.setattr(typer.core.TyperGroup, "main", spy)
    for given, n_rows in (("shots[1].csv", 3), ("shots*.csv", 7), ("shots[1]*", 3), ("P*", 5)):
        assert f"{n_rows} rows" in cli("check", given, "--out", "out").out
    assert seen == [False] * 4
