"""Clips and pictures. They are named by a question or a source, never by a path."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import FileResponse, Response

from sonoforge.schemas.clip_times import ROUNDING_S
from sonoforge.schemas.media import Span
from sonoforge.tasks.images.figures import PLAIN
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import read_picture
from sonoforge.warehouse.history import history
from sonoforge.web.app_state import App

routes = APIRouter(prefix="/media")


def _needs_video(app: App) -> None:
    if not app.kind.medium.is_timed:
        raise HTTPException(404, "This project has images, and no video.")


def _needs_images(app: App) -> None:
    if app.kind.medium.is_timed:
        raise HTTPException(404, "This project has videos, and no images.")


_VIDEO, _IMAGES = [Depends(_needs_video)], [Depends(_needs_images)]


@routes.get("/{question_id}/picture", dependencies=_IMAGES)
def picture(
    app: App, question_id: str, n: Annotated[int | None, Query(ge=0)] = None, release: str = ""
) -> FileResponse:
    """The question's image, or with `n` one of the pictures of a chest turn."""
    name = app.snapshot.release
    if release in ("", name):
        found = app.snapshot.later_turn(question_id) or app.history(question_id).candidate
    else:
        older = history(app.project, question_id, release)
        name, found = older.release, older.candidate
    if (file := app.previews.picture(name, found, n)) is None:
        raise HTTPException(
            404, "This picture is in neither the release nor store/. Restore it, or build again."
        )
    return FileResponse(file)


@routes.get("/{question_id}/drawn.png", dependencies=_IMAGES)
def drawn(
    app: App, question_id: str, part: str = PLAIN, text: Literal["hidden", "shown"] = "hidden"
) -> Response:
    parts = app.originals.preview(app.project, app.history(question_id).candidate, text == "hidden")
    if part not in parts:
        raise HTTPException(404, "The question has no such picture.")
    return Response(parts[part], media_type="image/png")


@routes.get("/{source_id}/original.png", dependencies=_IMAGES)
def original(app: App, source_id: str) -> Response:
    file = app.originals.find(app.project, app.source(source_id)).found
    return Response(png_of(read_picture(file).pixels), media_type="image/png")


@routes.get("/{question_id}/clip.mp4", dependencies=_VIDEO)
def clip(app: App, question_id: str, release: str = "") -> FileResponse:
    is_newest = release in ("", app.snapshot.release)
    found = app.history(question_id) if is_newest else history(app.project, question_id, release)
    return FileResponse(app.previews.clip(found), media_type="video/mp4")


@routes.get("/{question_id}/source.mp4", dependencies=_VIDEO)
def excerpt(app: App, question_id: str) -> FileResponse:
    return FileResponse(app.previews.excerpt(app.history(question_id)), media_type="video/mp4")


@routes.get("/{source_id}/footage.mp4", dependencies=_VIDEO)
def footage(app: App, source_id: str, start: float, end: float) -> FileResponse:
    """A stretch of the source, in which a reviewer moves a clip."""
    source = app.source(source_id)
    if not 0 <= start < end <= (source.end_s or 0) + ROUNDING_S:
        raise HTTPException(404, "The source has no such stretch.")
    return FileResponse(app.previews.footage(source, Span(start_s=start, end_s=end)), media_type="video/mp4")


@routes.get("/{source_id}/frame.jpg", dependencies=_VIDEO)
def frame(app: App, source_id: str, at: Annotated[float, Query(ge=0, le=1e6)] = 0) -> FileResponse:
    return FileResponse(app.previews.still(app.source(source_id), at), media_type="image/jpeg")
