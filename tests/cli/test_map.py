import json

import numpy as np
import polars as pl
import pytest

from andon.jobs.map.run import map_regimes
from andon.messages import PYTHON
from andon.report import map as mapping
from andon.report.page import with_plotly

HOSTILE = ["<script>alert(1)</script>", "=cmd()", "O'Brien %{x} <b>Брак</b>", "a*"]


@pytest.fixture
def shots(tmp_path):
    rng = np.random.default_rng(0)
    hot = np.arange(300) >= 200
    frame = pl.DataFrame({name: rng.normal(50 + 9 * hot).round(2) for name in HOSTILE})
    defect = rng.choice(HOSTILE[:2], 300)
    frame = frame.with_columns(
        frame[HOSTILE[1]].clone().scatter(4, 500),
        Result=np.where(hot & (rng.random(300) < 0.8), defect, "OK"),
        Tool=np.where(hot, "<img src=x onerror=alert(1)>", "A"),
    )
    frame.write_csv(tmp_path / "shots.csv")
    return frame


def test_it_writes_the_report_and_both_tables(cli, shots, tmp_path):
    status, out, _ = cli("map", "shots.csv", "--colour", "Result", "--shape", "5x7")
    assert status == 0
    assert "The rows form 2 regimes" in out
    assert "Row 6: =cmd() is 500; similar rows have" in out
    folder = tmp_path / "shots-map"
    names = {path.name for path in folder.iterdir()}
    assert names == {"report.html", "summary.json", "positions.csv", "nodes.csv", "recipe.toml"}
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    assert (summary["shape"], summary["rows"], summary["inputs"]) == ([5, 7], 300, HOSTILE)
    positions = pl.read_csv(folder / "positions.csv")
    assert positions["row"].to_list() == list(range(2, 302))  # As Excel numbers them
    assert positions["distance"].arg_max() == 4
    assert not positions["reason"][4].startswith("=")
    assert pl.read_csv(folder / "nodes.csv").height == 35


def test_semicolons_also_give_workbooks(cli, shots, tmp_path):
    shots.write_csv(tmp_path / "shots.csv", separator=";")
    assert cli("map", "shots.csv", "--color", "Result", "--out", "here").status == 0
    assert (tmp_path / "here" / "positions.xlsx").exists()


def test_an_input_is_never_overwritten(cli, shots, tmp_path):
    shots.write_csv(tmp_path / "nodes.csv")
    assert cli("map", "nodes.csv", "--out", ".").status == 2
    assert pl.read_csv(tmp_path / "nodes.csv").equals(shots)


@pytest.mark.parametrize("option", [("--shape", "big"), ("--shape", "99"), ("--colour", "Nope")])
def test_bad_input_is_one_message_and_no_folder(cli, shots, tmp_path, option):
    status, _, error = cli("map", "shots.csv", *option)
    assert status == 2
    assert error.startswith("Error: ")
    assert not (tmp_path / "shots-map").exists()


@pytest.mark.parametrize(
    ("options", "n_plots"),
    [
        (("--colour", "Result", "--method", "elastic"), 4),
        (("--colour", "Tool"), 2),
        (("--colour", "a*", "--method", "elastic"), 3),
        ((), 2),
    ],
)
def test_pointing_at_a_node_tells_what_sets_it_apart(
    cli, shots, tmp_path, open_report, options, n_plots
):
    assert cli("map", "shots.csv", "--shape", "4", *options).status == 0
    nodes = pl.read_csv(tmp_path / "shots-map" / "nodes.csv")
    hot = nodes.filter(regime=2).sort("rows").row(-1, named=True)
    page = open_report(tmp_path / "shots-map" / "report.html")
    assert page.locator("figure.plot .main-svg:first-child").count() == n_plots

    def point_at_the_node(area):
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        x, y = (hot["map_column"] - 0.5) / 4, (hot["map_row"] - 0.5) / 4
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])

    point_at_the_node(page.locator("#main-map .nsewdrag"))
    told = page.locator("#main-map .hovertext").text_content()
    assert f"Node {hot['node']}, regime 2: {hot['rows']} rows" in told
    assert f"{HOSTILE[0]} is high: 5" in told or f"{HOSTILE[2]} is high: 5" in told

    plane = page.get_by_role("figure", name=HOSTILE[0])
    point_at_the_node(plane.locator("canvas"))
    label, value = plane.locator("output").text_content().split(": ")
    assert label == f"Node {hot['node']}"
    assert float(value) == pytest.approx(hot[HOSTILE[0]], abs=0.1)


def test_the_page_stays_small_on_the_largest_grid_with_many_long_names():
    X = np.random.default_rng(0).normal(size=(1500, 250))
    frame = pl.DataFrame(X, schema=[f"{number} {'Давление <&> ' * 20}" for number in range(250)])
    page = mapping.html(map_regimes(frame, method="elastic", shape=(40, 40)), PYTHON)
    assert len(with_plotly(page.encode())) < 10_000_000
    assert "The first 187 of 250 are shown" in page
