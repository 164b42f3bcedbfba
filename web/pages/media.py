"""Clips and pictures. They are named by a question or a source, never by a path."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import FileResponse, Response

from sonoforge.tasks.images.originals import PLAIN
from sonoforge.warehouse.history import history
from sonoforge.web.app_state import WithState
from sonoforge.web.pages.sources import source_of
from sonoforge.web.pictures import published_file, turn_file

routes = APIRouter(prefix="/media")


def _needs_video(app_state: WithState) -> None:
    if not app_state.kind.medium.is_timed:
        raise HTTPException(404, "This project has images, and no video.")


def _needs_images(app_state: WithState) -> None:
    if app_state.kind.medium.is_timed:
        raise HTTPException(404, "This project has videos, and no images.")


_VIDEO, _IMAGES = [Depends(_needs_video)], [Depends(_needs_images)]


@routes.get("/{question_id}/picture", dependencies=_IMAGES)
def picture(
    app_state: WithState, question_id: str, n: Annotated[int | None, Query(ge=0)] = None, release: str = ""
) -> FileResponse:
    """The question's image, or with `n` one of the pictures of a chest turn."""
    snapshot = app_state.snapshot
    if release in ("", snapshot.release):
        name, found = (
            snapshot.release,
            snapshot.later_turn(question_id) or app_state.history(question_id).candidate,
        )
    else:
        older = history(app_state.project, question_id, release)
        name, found = older.release, older.candidate
    file = (
        published_file(app_state.root, name, found.file_name)
        if n is None
        else turn_file(app_state.root, name, found, n)
    )
    if file is None:
        raise HTTPException(
            404, "This picture is in neither the release nor store/. Restore it, or build again."
        )
    return FileResponse(file)


@routes.get("/{question_id}/drawn.png", dependencies=_IMAGES)
def drawn(
    app_state: WithState, question_id: str, part: str = PLAIN, text: Literal["hidden", "shown"] = "hidden"
) -> Response:
    parts = app_state.originals.preview(
        app_state.project, app_state.history(question_id).candidate, text == "hidden"
    )
    if part not in parts:
        raise HTTPException(404, "The question has no such picture.")
    return Response(parts[part], media_type="image/png")


@routes.get("/{source_id}/original.png", dependencies=_IMAGES)
def original(app_state: WithState, source_id: str) -> Response:
    return Response(
        app_state.originals.png(app_state.project, source_of(app_state, source_id)),
        media_type="image/png",
    )


@routes.get("/{question_id}/clip.mp4", dependencies=_VIDEO)
def clip(app_state: WithState, question_id: str, release: str = "") -> FileResponse:
    is_newest = release in ("", app_state.snapshot.release)
    found = app_state.history(question_id) if is_newest else history(app_state.project, question_id, release)
    return FileResponse(app_state.previews.clip(found), media_type="video/mp4")


@routes.get("/{question_id}/source.mp4", dependencies=_VIDEO)
def excerpt(app_state: WithState, question_id: str) -> FileResponse:
    return FileResponse(app_state.previews.excerpt(app_state.history(question_id)), media_type="video/mp4")


@routes.get("/{source_id}/frame.jpg", dependencies=_VIDEO)
def frame(
    app_state: WithState, source_id: str, at: Annotated[float, Query(ge=0, le=1e6)] = 0
) -> FileResponse:
    return FileResponse(
        app_state.previews.still(source_of(app_state, source_id), at), media_type="image/jpeg"
    )
