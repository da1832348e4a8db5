"""Fills the templates in `templates/`. Whatever a template prints stays text."""

import base64
import hashlib
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from botclients.text import printable
from harness.base.words import counted

# What can begin markup, a table cell, maths, an emoji or a bare link, in CommonMark or on GitHub.
_MARKDOWN_ACTIVE = re.compile(
    r"[\\`*_\[\]<>&|~$#]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)", re.IGNORECASE
)


def render_html(template: str, /, **values: object) -> str:
    """A whole page extends `base.html.j2`, and fills its blocks `title` and `content`."""
    return _environment(_as_html, autoescape=True).get_template(template).render(values)


def render_markdown(template: str, /, **values: object) -> str:
    return _environment(_as_markdown, autoescape=False).get_template(template).render(values)


def markdown_text(text: str) -> str:
    """One line of Markdown that shows `text` as it is."""
    return _MARKDOWN_ACTIVE.sub(lambda found: f"\\{found[0]}", printable(text).strip())


def _as_html(value: object) -> str:
    return value if isinstance(value, Markup) else printable(str(value))


def _as_markdown(value: object) -> str:
    return value if isinstance(value, Markup) else markdown_text(str(value))


def _markdown_code(text: str, block: bool = False) -> Markup:
    fence = _fence(text, 3 if block else 1)
    gap = "\n" if block else " " * ("`" in text)
    return Markup(f"{fence}{gap}{printable(text)}{gap}{fence}")


def _markdown_code_lines(lines: list[str]) -> Markup:
    text = "\n".join(map(printable, lines))
    return Markup(f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _milliseconds(value: float) -> str:
    return f"{value:,.{2 if value < 1 else 1}f}"


def _seconds(value: float | None) -> str:
    return "never" if value is None else f"{value:,.1f} s"


@cache
def _environment(as_text: Callable[[object], str], autoescape: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.outputs.report"),
        autoescape=autoescape,
        finalize=as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "n": _count,
        "counted": counted,
        "ms": _milliseconds,
        "seconds": _seconds,
        "code": _markdown_code,
        "code_lines": _markdown_code_lines,
    }
    # A page's policy names its one script by this hash, so that no other text in the page can run.
    script = (files("harness.outputs.report") / "templates/charts.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"script": Markup(script), "script_hash": digest}
    return environment
