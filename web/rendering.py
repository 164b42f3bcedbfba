"""Pages from templates, in which all text is escaped, and the addresses between them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import TypeAdapter, ValidationError

from sonoforge.schemas.clip_times import placement
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.reviews import Reviewer
from sonoforge.web import sentences

_NAME_COOKIE = "sonoforge-reviewer"
PAGE_SIZE = 50


def address(path: str, *fields: dict[str, object], **more: object) -> str:
    """Empty fields are left out."""
    merged = {name: value for each in (*fields, more) for name, value in each.items()}
    query = urlencode({name: value for name, value in merged.items() if value not in ("", None)})
    return f"{quote(path)}?{query}" if query else quote(path)


def page(request: Request, template: str, **values: object) -> HTMLResponse:
    """With an `error` among the values, the page shows it, and its status is 400."""
    app = request.app.state.app
    known = {
        "app": app,
        "declared": app.kind,
        "medium": app.kind.medium.noun,
        "source_noun": app.kind.medium.source,
        "item": "case" if app.kind.has_cases else "question",
        "project_name": app.root.name,
        "path": request.scope["path"],
        "reviewer": remembered(request),
        "error": None,
        "own_address": None,
    }
    html = _templates.get_template(f"{template}.html.jinja").render(known | values)
    return HTMLResponse(html, 400 if values.get("error") else 200)


def go_on(to: str, reviewer: str = "") -> RedirectResponse:
    response = RedirectResponse(to, 303)
    if reviewer:
        remember(response, reviewer)
    return response


def remember(response: Response, reviewer: str) -> None:
    """The reviewer's name is offered again in the next form."""
    set_cookie(response, _NAME_COOKIE, quote(reviewer, safe=""))


def set_cookie(response: Response, name: str, value: str, days: int = 365) -> None:
    response.set_cookie(name, value, days * 24 * 3600, httponly=True, samesite="lax")


def remembered(request: Request) -> str:
    return unquote(request.cookies.get(_NAME_COOKIE, ""))


def keep_typed(request: Request, *texts: str) -> None:
    """If the request ends on the page for problems, that page shows these."""
    request.state.typed = [each for each in texts if each.strip()]


def person(name: str) -> str:
    try:
        return _names.validate_python(name)
    except ValidationError as error:
        raise InputError("Give your name, in at most 80 characters. It is stored with your work.") from error


@dataclass(frozen=True)
class Paging:
    total: int
    wanted: int

    @property
    def last(self) -> int:
        return max(-(-self.total // PAGE_SIZE), 1)

    @property
    def number(self) -> int:
        return min(max(self.wanted, 1), self.last)

    def of(self, rows: Any) -> Any:
        """This page's part of an Arrow table."""
        return rows.slice((self.number - 1) * PAGE_SIZE, PAGE_SIZE)


def clock(seconds: float, decimals: int = 1) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    return f"{minutes:.0f}:{rest:0{3 + decimals}.{decimals}f}"


_names: TypeAdapter[str] = TypeAdapter(Reviewer)
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"address": address, "say": sentences, "placement": placement}
_templates.filters |= {
    "clock": clock,
    "percent": lambda share: f"{share:.1%}",
    "words": lambda name: str(name).replace("_", " "),
    "term": sentences.term,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "day": lambda time: f"{time.day} {time:%b %Y}",
    "number": lambda count: f"{count:,}",
    "letter": lambda index: chr(ord("A") + index),
    "format_name": {"mcq": "multiple choice", "free": "free response"}.get,
}


def compile_templates() -> None:
    sentences.sentences()
    for name in _templates.list_templates():
        _templates.get_template(name)
