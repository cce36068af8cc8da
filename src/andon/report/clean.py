"""The `clean` job's terminal text, page and files."""

from functools import partial
from typing import Any

import numpy as np

from andon._wording import digits_to_tell_apart, number, percent
from andon.jobs.clean.result import GROSS_ERROR, CleanedColumn, Cleaning, Points, Shift, Trace
from andon.messages import Voice, counted, listed, quoted
from andon.report.check import within
from andon.report.folder import Writers
from andon.report.page import BLUE, GREY, ORANGE, RED, Plot, plot, plot_text, render
from andon.report.terminal import PRINTED_LINES
from andon.tables.writer import EXCEL_ROWS, write_table

_LISTED_CELLS = 100


def files(result: Cleaning) -> Writers:
    csv, excel = result.for_csv, result.for_excel
    writers = {
        "cleaned.csv": partial(write_table, csv.cells, separator=result.separator, units=csv.units)
    }
    if result.prefers_xlsx and result.rows < EXCEL_ROWS:
        writers["cleaned.xlsx"] = partial(write_table, excel.cells, units=excel.units)
    lists = {"changes.csv": result.changes, "suspects.csv": result.suspects}
    return writers | {name: partial(write_table, frame) for name, frame in lists.items()}


def text(result: Cleaning) -> str:
    lines = [f"{result.source}: {_extent(result)}", _headline(result)]
    lines += [within(result.by), result.order_reason]
    lines += [f"Not changed: {fault}" for fault in result.faults_left[:PRINTED_LINES]]
    lines += [f"Warning: {warning}" for warning in result.warnings]
    restored = sorted((c for c in result.columns if c.restored), key=lambda c: -c.restored)
    lines += [f"'{column.name}': {_in_brief(column)}" for column in restored[:PRINTED_LINES]]
    if rest := restored[PRINTED_LINES:]:
        lines.append(f"Also filled: {quoted(column.name for column in rest)}.")
    left = [entry for entry in result.left_alone if entry.gaps]
    for entry in left[:PRINTED_LINES]:
        remedy = f" To fill it, use {entry.remedy}." if entry.remedy else ""
        lines.append(f"Left {counted(entry.gaps, 'gap')}: '{entry.column}' {entry.reason}.{remedy}")
    if others := left[PRINTED_LINES:]:
        lines.append(f"Also left with gaps: {quoted(entry.column for entry in others)}.")
    return "\n".join(filter(None, lines))


def html(result: Cleaning, voice: Voice) -> str:
    errors = result.changes.filter(result.changes["why"].str.starts_with(GROSS_ERROR))
    affected = [c for c in result.columns if c.restored + c.gross_errors + c.suspects]
    return render(
        "clean.html",
        voice,
        result=result,
        extent=_extent(result),
        headline=_headline(result),
        within=within(result.by),
        check_job=voice.job("check"),
        in_brief=_in_brief,
        miss=_miss,
        shift=_shift,
        errors=errors.head(_LISTED_CELLS).rows(named=True),
        suspects=result.suspects.head(_LISTED_CELLS).rows(named=True),
        unplotted=any(not column.trace for column in affected),
        plots=[(column, _plot(column, column.trace)) for column in result.columns if column.trace],
    )


def _extent(result: Cleaning) -> str:
    return f"{counted(result.rows, 'row')}, {counted(result.cleaned.width, 'column')}"


def _headline(result: Cleaning) -> str:
    deeds = [f"filled {counted(result.gaps_filled, 'gap')}"] * bool(result.gaps_filled)
    deeds += [f"removed {counted(result.gross_errors, 'gross error')}"] * bool(result.gross_errors)
    if not deeds and result.changes.height:
        deeds = [f"blanked {counted(result.changes.height, 'gap code')}"]
    done = f"{' and '.join(deeds).capitalize() or 'Nothing was changed'}."
    left = [counted(result.gaps_left, "gap")] * bool(result.gaps_left)
    left += [counted(result.suspects_left, "suspect value")] * bool(result.suspects_left)
    left += [counted(len(result.faults_left), "other fault")] * bool(result.faults_left)
    return f"{done} Still in the table: {listed(left)}." if left else done


def _in_brief(column: CleanedColumn) -> str:
    restored = f"{counted(column.restored, 'value')} filled"
    if not (errors := column.fill_error) or not column.restored:
        return f"{restored}."
    ours, constant = _miss(column, errors.restored), _miss(column, errors.constant)
    if column.is_category:
        return f"{restored}. Expect {ours} to be wrong ({constant} with the most common value)."
    unit = f" {column.unit}" if column.unit else ""
    return f"{restored}. Typical error: {ours}{unit} ({constant}{unit} if filled with the mean)."


def _miss(column: CleanedColumn, size: float) -> str:
    return percent(size) if column.is_category else number(size, 3)


def _shift(shift: Shift | None) -> str:
    if shift is None or shift.before == shift.after:
        return "–"
    if shift.relative is None:
        return number(shift.after - shift.before, 2)
    return f"{shift.relative:+.2%}"


def _plot(column: CleanedColumn, trace: Trace) -> Plot:
    margin = 0.08 * (trace.high - trace.low) or 1.0
    digits = digits_to_tell_apart(trace.low, trace.high) + 1

    def marks(name: str, points: Points, **marker: Any) -> dict[str, Any]:
        # A gross error would squash the rest of the plot, so it is drawn at the edge.
        heights = np.clip(points.values, trace.low - margin, trace.high + margin)
        drawn = {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": points.rows.tolist(),
            "y": [float(f"{height:.{digits}g}") for height in heights],
            "marker": marker,
            "hovertemplate": "Row %{x}: %{y}",
        }
        if (heights != points.values).any():
            drawn["customdata"] = points.values.tolist()
            drawn["hovertemplate"] = "Row %{x}: %{customdata}"
        return drawn

    traces = [
        marks("Measured", trace.known, color=GREY, size=3, opacity=0.6),
        marks("Filled", trace.restored, color=BLUE, size=5),
        marks("Gross error", trace.errors, color=RED, size=8, symbol="x"),
        marks("Suspect, kept", trace.suspects, color=ORANGE, size=8, symbol="diamond-open"),
    ]
    axis: dict[str, Any] = {"title": {"text": plot_text(column.unit)}}
    if 0 < len(trace.categories) <= 12:
        names = list(map(plot_text, trace.categories))
        axis = {"tickvals": list(range(len(names))), "ticktext": names}
    return plot(
        [drawn for drawn in traces if drawn["x"]],
        f"The measured and the filled values of {column.name}",
        height=230,
        showlegend=True,
        xaxis={"title": {"text": "Row"}},
        yaxis=axis,
    )
