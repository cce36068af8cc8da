"""The manual shows what the product prints, its links lead somewhere, and it omits no name."""

import json
import re
from pathlib import Path

import pytest
import typer

import andon
from andon.cli import make_app
from manual.examples import BLOCK, PAGES, ROOT, copy_of, is_same, prepare, with_real_outputs
from manual.options import options_page
from manual.pictures import PICTURES

README = ROOT / "README.md"
STALE = "If the product is right, run: python -m manual"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(text, kind):
    return [block["text"] for block in BLOCK.finditer(text) if block["kind"] == kind]


def has_example(page):
    text = page.read_text("utf-8")
    return blocks(text, "python") or re.search("^andon ", "".join(blocks(text, "sh")), re.M)


def tutorial_finds_what_was_planted():
    (rule,) = json.loads(Path("found/summary.json").read_text("utf-8"))["rules"]
    (change,) = json.loads(Path("machine-changes/summary.json").read_text("utf-8"))["changes"]
    assert "Melt temperature" in str(rule)
    assert change["time"].startswith("2024-03-13")
    assert change["columns"] == ["Heater current [A]", "Melt temperature [°C]"]


def measurements_finds_what_was_planted():
    summary = json.loads(Path("length/summary.json").read_text("utf-8"))
    drivers = [driver["column"] for driver in summary["measurement"]["drivers"]]
    assert drivers == ["Cycle time [s]", "Cavity", "Hall humidity [%]"]
    (setpoint,) = summary["setpoints"]
    assert setpoint["value"] < setpoint["now"]
    assert [group["value"] for group in summary["measurement"]["groups"]] == ["3"]


def readme_writes_what_it_names():
    assert Path("run/report.html").exists()
    assert andon.read_table("scored.csv").frame["prediction"].len() == 200


# Rewriting the outputs cannot mend what a page's own sentences claim.
CLAIMS = {
    "tutorial": tutorial_finds_what_was_planted,
    "measurements": measurements_finds_what_was_planted,
    "README": readme_writes_what_it_names,
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("examples"))
    return folder


@each(list(filter(has_example, PAGES)))
def test_examples_print_what_the_page_shows(page, prepared):
    text = page.read_text("utf-8")
    shown, asserts = blocks(text, "output"), "assert " in "".join(blocks(text, "python"))
    assert shown or asserts or page.stem in CLAIMS, "The page's examples check nothing."
    with copy_of(prepared):
        real = blocks(with_real_outputs(text), "output")
        if claim := CLAIMS.get(page.stem):
            claim()
    for old, new in zip(shown, real, strict=True):
        assert old == (old if is_same(old, new) else new), STALE


@pytest.mark.parametrize(
    ("shown", "real", "expected"),
    [
        ("(8.9%, of 1,299 parts)", "(9%,\n    of 1,300 parts)", True),
        ("an error of 0.16 mm", "an error of 0.161 mm", True),
        ("scores 9%.", "scores 10%.", True),
        ("scores 89%.", "scores 91%.", False),
        ("scores 89%", "scores 89", False),
        ("3 alerts", "4 alerts", False),
        ("-0.5", "0.5", False),
        ("on 2024-03-26", "on 2024-03-27", False),
        ("lot 'R-102'", "lot 'R-103'", False),
        ("Verdict: usable.", "Verdict: weak.", False),
        ("1 change", "1 change more", False),
    ],
)
def test_only_a_last_digit_may_differ(shown, real, expected):
    assert is_same(shown, real) == is_same(real, shown) == expected


def test_the_options_page_is_current():
    assert (ROOT / "docs/options.md").read_text("utf-8") == options_page(), STALE


def test_the_options_page_has_every_flag_under_its_command():
    sections = dict(part.split("\n", 1) for part in options_page().split("\n## ")[1:])
    for name, command in typer.main.get_command(make_app()).commands.items():
        own = sections[f"andon {name}"]
        listed = own + sections["Reading options"] * ("#reading-options" in own)
        flags = {flag for p in command.params for flag in p.opts if flag.startswith("--")}
        assert flags <= set(re.findall(r"`(--[a-z-]+)", listed)), name


@each(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def test_the_guides_name_only_options_that_exist():
    commands = typer.main.get_command(make_app()).commands.values()
    flags = {flag for c in commands for p in c.params for flag in p.opts + p.secondary_opts}
    scripts = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    of_benchmarks = set(re.findall(r'"(--[a-z-]+)"', scripts))
    for page in PAGES:
        named = re.findall(r"(?:`|andon )[^`\n]*", written := page.read_text("utf-8"))
        ours = (text for text in named if text.startswith(("`--", "`andon ", "andon ")))
        unknown = set(re.findall(r"--[a-z][a-z-]+", " ".join(ours))) - flags - {"--help"}
        assert unknown <= (of_benchmarks if "-m benchmarks" in written else set()), page


def test_each_picture_is_shown_and_can_be_taken_again():
    shown = re.findall(r"pictures/(\w+)\.png", "".join(page.read_text("utf-8") for page in PAGES))
    assert set(shown) == {path.stem for path in (ROOT / "docs/pictures").iterdir()} == set(PICTURES)


def test_every_command_and_public_name_is_documented():
    readme, reference = README.read_text("utf-8"), (ROOT / "docs/python.md").read_text("utf-8")
    assert all(f"andon {command.name}" in readme for command in make_app().registered_commands)
    assert [name for name in andon.__all__ if f"`{name}" not in reference] == []
