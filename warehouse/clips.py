"""Where the clip of a published question is.

A release never changes, so clips that `materialize` remakes lie beside the releases. They are not in
store/, because a source can vanish, and then its clips cannot be made again.
"""

from pathlib import Path, PurePosixPath

from sonoforge.schemas.media import ClipSpec
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import CandidateEntry, QuestionEntry
from sonoforge.schemas.twins import TwinSpec
from sonoforge.warehouse.releases import Release

MATERIALIZED = "materialized"


def clip_of(project_root: Path, release: Release, question: QuestionEntry) -> Path | None:
    """The release's own clip, else the one that was remade. None until `materialize` has made it."""
    own = [release.folder / question.file_name] if question.file_name else []
    places = (*own, project_root / MATERIALIZED / clip_name(question))
    return next((place for place in places if place.is_file()), None)


def clip_name(question: QuestionEntry) -> str:
    """The clip's file name. It depends only on what is shown, so an import and its repairs share clips."""
    if question.file_name:
        return PurePosixPath(question.file_name).name
    return remade_name(question.video_id, spec_of(question))


def remade_name(video_id: str, spec: ClipSpec) -> str:
    return f"{digest(video_id, spec)}.mp4"


def spec_of(question: QuestionEntry | CandidateEntry) -> ClipSpec:
    spec = ClipSpec(start_s=question.start_s, end_s=question.end_s, roi=question.roi, masks=question.masks)
    return TwinSpec(**dict(spec), reversed=question.reversed) if question.is_twin else spec


def picture_path(name: str) -> str:
    """Where a build keeps the picture that is published as images/NAME, relative to the project folder."""
    return f"store/images/{name[:2]}/{name}"


def published_name(path: str) -> str:
    """The path within a release of a stored clip or picture."""
    return f"{'clips' if path.endswith('.mp4') else 'images'}/{path.rpartition('/')[2]}"
