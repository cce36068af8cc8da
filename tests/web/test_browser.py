"""The whole way in Chromium."""

import polars as pl
import pytest

import andon
from andon.simulation.moulding import TARGET, moulding_shots

PATIENCE_MS = 180_000  # Kernels may have to compile.
TOKEN = "a-token-for-the-tests"
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


@pytest.fixture
def visit(browser):
    """Open a site. A script error, a dialog or a request to anywhere else fails the test."""
    contexts, faults = [], []

    def open_site(site, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        # Playwright catches file dialogs a moment after the first listener: too late for a key.
        page.on("filechooser", lambda _: None)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        ours = (site.address, "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(ours) or faults.append(request))
        page.goto(site.address)
        return page

    yield open_site
    for context in contexts:
        context.close()
    assert not faults


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {target}")


def press(page, role, name, key="Enter"):
    tab_to(page, page.get_by_role(role, name=name).first)
    page.keyboard.press(key)


def choose_file(page, path):
    page.wait_for_load_state()
    tab_to(page, page.locator("#file"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(path)


def test_from_a_file_to_scored_parts_by_keyboard_alone(visit, serve, files, model):
    page = visit(serve(token=TOKEN))
    page.get_by_label("Token").press_sequentially(TOKEN + "\n")
    page.get_by_role("heading", name="Start with a table").wait_for()
    choose_file(page, files / "shots.csv")
    page.get_by_text("Decimal mark: comma").wait_for()
    press(page, "link", "Analyse defects")
    tab_to(page, page.get_by_label("Result column", exact=True))
    page.keyboard.type(TARGET)
    press(page, "checkbox", "-", "Space")
    press(page, "button", "Run")
    page.get_by_role("progressbar").wait_for()
    page.frame_locator("iframe").locator("body[data-drawn] .main-svg").first.wait_for()

    press(page, "link", "Score new parts with this model")
    page.get_by_role("heading", name="Score new parts").wait_for()
    choose_file(page, files / "new.csv")
    press(page, "button", "Run")
    page.get_by_text("Scored 60 parts").wait_for()
    with page.expect_download() as download:
        press(page, "link", "Download scored.xlsx")
    assert download.value.suggested_filename == "new-2-scored.xlsx"
    scored = andon.read_table(download.value.path()).frame
    assert scored["reason"].to_list() == model.predict(files / "new.csv")["reason"].to_list()


def test_a_dropped_file_is_corrected_and_its_text_stays_text(visit, site):
    name, label = '<img src=x onerror=alert(1)>"', "</script><script>alert(2)</script>"
    shots = moulding_shots(300).with_columns(pl.col(TARGET).replace("Flash", label))
    page = visit(site)
    page.evaluate(DROP, ["O'Brien <b>.csv", shots.rename({TARGET: name}).write_csv()])
    page.get_by_text("Correct the reading").click()
    page.get_by_label("Read Cycle time [s] as").select_option("id")
    page.get_by_role("button", name="Read again").click()
    page.get_by_text("was declared an id").wait_for()
    page.get_by_role("link", name="Check the export").click()
    page.get_by_label("Result column", exact=True).select_option(name)
    page.get_by_role("checkbox", name=label).check()
    page.get_by_role("button", name="Run").click()
    page.frame_locator("iframe").get_by_text(label).first.wait_for()
    assert page.frames[1].evaluate("origin") == "null"  # The report is in a sandbox.


def test_a_refused_file_is_explained_in_place(visit, serve):
    page = visit(serve(max_upload_bytes=2**20))
    page.evaluate(DROP, ["big.csv", "1\n" * 2**20])
    page.get_by_text("larger than the limit of 1 MB").wait_for()
    page.evaluate(DROP, ["press.andon", "no model"])
    page.get_by_text("'press.andon' is not an Andon model").wait_for()
    assert page.locator("input[type=file]").input_value() == ""


def test_it_works_without_scripts(visit, site, files):
    page = visit(site, java_script_enabled=False)
    page.locator("input[type=file]").set_input_files(files / "shots.csv")
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("link", name="Check the export").click()
    page.get_by_role("button", name="Run").click()
    page.get_by_role("link", name="Download report.html").wait_for()
    assert "Done" in page.locator("h2").all_inner_texts()


def test_a_double_click_cannot_stop_the_job_and_back_brings_the_filled_form(visit, site, files):
    page = visit(site)
    page.goto(f"{site.address}{site.upload('a.csv', (files / 'shots.csv').read_bytes())}/analyze")
    page.get_by_label("Result column", exact=True).select_option(TARGET)
    page.get_by_role("checkbox", name="Flash").check()
    run = page.get_by_role("button", name="Run").bounding_box()
    page.get_by_role("button", name="Run").click()
    assert page.get_by_role("button", name="Stop").bounding_box()["x"] > run["x"] + run["width"]
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("heading", name="Stopped").wait_for()
    while not page.url.endswith("/analyze"):
        page.go_back()
    assert page.get_by_role("checkbox", name="Flash").is_checked()


def test_the_pages_fit_a_narrow_window(visit, site, files):
    table = site.upload(
        "an_export_with_a_very_long_name_2024.csv", (files / "shots.csv").read_bytes()
    )
    page = visit(site, viewport={"width": 360, "height": 700})
    run = site.finish(table, "analyze", target=TARGET, model="tree")
    for path in (table, f"{table}/analyze", run, f"{run}/report", "/"):
        page.goto(site.address + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_any_column_of_a_wide_table_can_be_found_and_stays_chosen(visit, site, wide):
    page = visit(site)
    page.goto(site.address + wide)
    page.get_by_text("Correct the reading").click()
    page.get_by_label("Find columns").fill("SENSOR 1500")
    page.get_by_label("Read sensor 1500 as").select_option("id")
    page.get_by_label("Find columns").fill("1600")
    page.get_by_role("columnheader", name="sensor 1600").wait_for()
    page.get_by_role("button", name="Read again").click()
    page.get_by_text("was declared an id").wait_for()

    page.get_by_role("link", name="Analyse defects").click()
    page.get_by_label("Result column", exact=True).select_option("scrap")
    page.get_by_text("More options").click()
    for name in ("sensor 1700", "sensor 1800"):
        page.get_by_label("Find columns").fill("")
        page.get_by_label("Find columns").press_sequentially(name[-4:] + "\n")
        page.get_by_role("group", name="Leave out").get_by_label(name).check()
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Stop").click()
    given = list(site.workspace.runs.values())[-1].order.keywords
    assert (given["target"], given["drop"]) == (["scrap"], ["sensor 1700", "sensor 1800"])
    assert given["roles"] == {"sensor 1500": "id"}
