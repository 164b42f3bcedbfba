"""What a person needs to judge the key of an image: its published picture, or one drawn from the original."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.results import History
from sonoforge.schemas.tables import CandidateEntry, MeasurementEntry, RevisionEntry
from sonoforge.warehouse.clips import picture_path
from sonoforge.warehouse.snapshot import among
from sonoforge.web.app_state import AppState
from sonoforge.web.rendering import address


@dataclass(frozen=True)
class Pictures:
    published: str | None
    """An address."""
    drawn: dict[str, str]
    """Addresses, by what they show."""
    problem: str | None = None


@dataclass(frozen=True)
class CaseTurn:
    """A turn of a chest case."""

    candidate: CandidateEntry
    wording: RevisionEntry
    pictures: list[str]


def published_file(root: Path, release: str | None, name: str | None) -> Path | None:
    return _picture_in(root / "releases", root / "releases" / release / name) if release and name else None


def turn_file(root: Path, release: str | None, candidate: CandidateEntry, number: int) -> Path | None:
    """Only the store has the pictures of a case that was withheld, or that waits to be accepted."""
    if not candidate.turn or number >= len(candidate.turn.pictures):
        return None
    name = candidate.turn.pictures[number]
    stored = root / picture_path(PurePosixPath(name).name)
    return published_file(root, release, name) or _picture_in(root / "store" / "images", stored)


def _picture_in(folder: Path, path: Path) -> Path | None:
    """A release may have come from anyone, and name any file."""
    is_own = path.suffix in (".png", ".jpg") and path.resolve().is_relative_to(folder.resolve())
    return path if is_own and path.is_file() else None


def pictures_of(app_state: AppState, history: History, impartial: bool = False) -> Pictures:
    """Only published pictures have their text hidden, so `impartial` draws every one, with its text."""
    candidate = history.candidate
    here = f"/media/{candidate.question_id}"
    is_there = published_file(app_state.root, history.release, candidate.file_name)
    published = address(f"{here}/picture") if is_there else None
    if published and not impartial:
        return Pictures(published, {})
    try:
        parts = app_state.originals.preview(app_state.project, candidate, hide_text=not impartial)
    except SonoforgeError as error:
        return Pictures(published, {}, None if published else str(error))
    text = "shown" if impartial else None
    drawn = {part: address(f"{here}/drawn.png", part=part, text=text) for part in parts}
    is_lost = history.clip and not impartial
    return Pictures(None, drawn, f"{history.clip} is missing. Restore it from a copy." if is_lost else None)


def measurements_of(app_state: AppState, candidates: Sequence[CandidateEntry]) -> dict[str, MeasurementEntry]:
    """Of chest cases, by their ids."""
    where = among("question_id", [each.question_id for each in candidates])
    return {each.question_id: each for each in app_state.snapshot.rows(MeasurementEntry, where)}


def conversation_of(app_state: AppState, history: History) -> list[CaseTurn]:
    """The turns after the opening."""
    wordings = app_state.snapshot.rows(
        RevisionEntry, among("question_id", [each.question_id for each in history.turns])
    )
    latest = {each.question_id: each for each in wordings}
    return [
        CaseTurn(
            each,
            latest[each.question_id],
            [
                address(f"/media/{each.question_id}/picture", n=number)
                for number in range(len(each.turn.pictures) if each.turn else 0)
            ],
        )
        for each in history.turns
    ]
