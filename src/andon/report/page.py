"""The frame that every page shares: one offline file, in which users' text stays text."""

import html
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from andon import __version__
from andon._wording import number, percent
from andon.messages import Voice, counted, listed

if TYPE_CHECKING:
    from jinja2 import Environment

Plot = Mapping[str, Any]
BLUE, ORANGE, RED, GREEN, GREY = "#2563a8", "#d97706", "#c0392b", "#1e7f4f", "#8a94a0"
_PLOTLY = "<!-- Plotly -->"


def render(template: str, voice: Voice, **context: Any) -> str:
    return templates().get_template(template).render(context, option=voice.option)


def plot(traces: Sequence[Mapping[str, Any]], description: str, height: int, **layout: Any) -> Plot:
    """A Plotly figure as plain data, for the frame's `figure` macro.

    Building it by hand spares importing Plotly. Pass users' text through `plot_text`.
    """
    return {"data": traces, "layout": {"height": height, **layout}, "description": description}


def plot_text(text: str) -> str:
    """Plotly reads tags such as <b> and <a> in any label, and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def duration(seconds: float) -> str:
    return f"{number(seconds, 2)} s" if seconds >= 1 else f"{number(seconds * 1000, 2)} ms"


def with_plotly(page: bytes) -> bytes:
    """Put the library into a page that asks for it. As text it would take four times the memory."""
    spec = find_spec("plotly")
    assert spec
    assert spec.origin
    library = Path(spec.origin).parent / "package_data/plotly.min.js"
    return page.replace(_PLOTLY.encode(), b"<script>%b</script>" % library.read_bytes())


@cache
def templates(*packages: str) -> "Environment":
    """The reports' templates and filters, behind those of any further `packages`."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "andon.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "listed": lambda items: listed(list(items)),
        "number": number,
        "percent": percent,
        "thousands": "{:,}".format,
    }
    environment.globals |= {"plotly": Markup(_PLOTLY), "version": __version__}
    return environment
