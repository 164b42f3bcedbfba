"""The sources: a video with its timeline and the scan's rectangle, or an image with its questions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request
from fastapi.responses import Response
from pydantic import BaseModel, ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import Rect
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import CandidateEntry, EventEntry, SceneEntry, SourceEntry
from sonoforge.tasks.images.originals import NoOriginalError
from sonoforge.tasks.review.regions import correct_roi, row_of
from sonoforge.warehouse.selection import select_sources
from sonoforge.warehouse.snapshot import among, records
from sonoforge.web import rendering
from sonoforge.web.app_state import AppState, WithState
from sonoforge.web.evidence import why_no_video
from sonoforge.web.pictures import measurements_of
from sonoforge.web.rendering import PAGE_SIZE, Paging, address, go_on

routes = APIRouter()


class RegionForm(BaseModel):
    """In per cent of the frame."""

    action: Literal["set", "clear"]
    x: float = 0
    y: float = 0
    w: float = 0
    h: float = 0

    def rect(self) -> Rect:
        try:
            return Rect(**{side: round(getattr(self, side) / 100, 4) for side in "xywh"})
        except ValidationError as error:
            raise InputError("The rectangle must have a size, and lie inside the picture.") from error


def source_of(app_state: AppState, source_id: str) -> SourceEntry:
    if source := app_state.snapshot.sources.get(source_id):
        return source
    raise HTTPException(404, "The newest build has no such source.")


@routes.get("/sources")
def sources(
    request: Request,
    app_state: WithState,
    q: str = "",
    status: str = "",
    category: str = "",
    page: int = 1,
) -> Response:
    snapshot = app_state.snapshot
    found = select_sources(snapshot, q, status, category)
    paging = Paging(len(found), page)
    rows = records(SourceEntry, found.slice(paging.start, PAGE_SIZE))
    return rendering.page(
        request,
        "sources",
        rows=rows,
        paging=paging,
        filters={"q": q, "status": status, "category": category},
        categories=snapshot.categories,
        counts=app_state.verdicts.counts(
            "source_id", "status", where=among("source_id", [row.source_id for row in rows])
        ),
    )


@routes.get("/sources/{source_id}")
def source(
    request: Request, app_state: WithState, source_id: str, scene: int | None = None, was: str = ""
) -> Response:
    """`was` has the sides of the rectangle that was just replaced, or "found" if none was set."""
    found = source_of(app_state, source_id)
    if not app_state.kind.medium.is_timed:
        return _image(request, app_state, found)
    return _show(request, app_state, found, scene, was=was.split(",") if was else None)


@routes.post("/sources/{source_id}")
def correct(
    request: Request,
    app_state: WithState,
    source_id: str,
    form: Annotated[RegionForm, Form()],
    scene: int | None = None,
) -> Response:
    found = source_of(app_state, source_id)
    app_state.project.require_video("The scan's rectangle")
    before = row.roi if (row := row_of(app_state.project, found)) else None
    try:
        roi = form.rect() if form.action == "set" else None
        correct_roi(app_state.project, found, roi)
    except InputError as error:
        return _show(request, app_state, found, scene, error=str(error), typed=dict(form))
    was = ",".join(f"{100 * getattr(before, side):g}" for side in "xywh") if before else "found"
    return go_on(address(f"/sources/{source_id}", scene=scene, was=was if roi != before else "") + "#region")


def _image(request: Request, app_state: AppState, source: SourceEntry) -> Response:
    snapshot, questions, absent = (
        app_state.snapshot,
        app_state.verdicts.rows(source_id=source.source_id),
        None,
    )
    try:
        app_state.originals.find(app_state.project, source)
    except NoOriginalError as error:
        absent = str(error)
    return rendering.page(
        request,
        "image",
        source=source,
        absent=absent,
        copied=snapshot.sources.get(source.duplicate_of or ""),
        questions=questions,
        measurements=measurements_of(app_state, questions),
    )


def _show(
    request: Request, app_state: AppState, source: SourceEntry, wanted: int | None, **values: object
) -> Response:
    snapshot, name = app_state.snapshot, source.source_id
    scenes, events = snapshot.rows(SceneEntry, source_id=name), snapshot.rows(EventEntry, source_id=name)
    questions = app_state.verdicts.rows(source_id=name)
    if wanted not in range(1, len(scenes) + 1):
        wanted = next((number for number, scene in enumerate(scenes, 1) if scene.is_scan), 1)
    spans: list[SceneEntry | EventEntry | CandidateEntry] = [*scenes, *events, *questions]
    start = min((each.start_s for each in spans), default=0)
    return rendering.page(
        request,
        "source",
        400 if "error" in values else 200,
        source=source,
        row=row_of(app_state.project, source),
        no_video=why_no_video(app_state, source),
        is_transcript=is_transcript(source.uri),
        scenes=scenes,
        shown=wanted,
        events=events,
        questions=questions,
        lanes=_lanes(questions),
        start=start,
        length=max([each.end_s - start for each in spans] + [1]),
        **{"was": None, "typed": None} | values,
    )


def _lanes(questions: list[CandidateEntry]) -> list[list[CandidateEntry]]:
    """Questions that overlap are drawn below each other."""
    lanes: list[list[CandidateEntry]] = []
    for question in questions:
        if free := next((lane for lane in lanes if lane[-1].end_s <= question.start_s), None):
            free.append(question)
        else:
            lanes.append([question])
    return lanes
