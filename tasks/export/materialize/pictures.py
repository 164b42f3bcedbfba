"""Draws the pictures that an export of images lacks, from the files that its questions were made from."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.exports import ClipRecipe, MaterializeResult, SourceOutcome, SourceRecipe, SourceState
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.images.collections import listed_collections
from sonoforge.tasks.images.figures import figure
from sonoforge.tasks.images.kind import image_kind
from sonoforge.tasks.media.pictures.pixels import png_of
from sonoforge.tasks.media.pictures.reading import SUFFIXES, read_picture
from sonoforge.warehouse.files import checksum, write_bytes
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import Release

_PNG_END = b"IEND\xaeB`\x82"


def own_pictures(release: Release) -> MaterializeResult:
    """Checks that a release still has its images. It never changes, so there is nothing to make."""
    names = [name for name in release.manifest.files if name.startswith("images/")]
    if lost := [name for name in names if not (release.folder / name).is_file()]:
        raise SonoforgeError(
            f"Release {release.name} has lost {len(lost)} of its {len(names)} images, such as {lost[0]}, and "
            "a release is never written to. Restore it from a copy; `sonoforge verify` lists what is damaged."
        )
    return MaterializeResult(
        folder=str(release.folder),
        clips=len(names),
        made=0,
        missing=0,
        sources=(),
        kind=release.manifest.kind,
    )


def redraw(
    folder: Path,
    kind: Kind,
    sources: Sequence[SourceRecipe],
    project: Project | None,
    places: Sequence[Path],
    progress: Progress,
) -> MaterializeResult:
    """The originals are looked for in `places`, and in the project's collections."""
    due = {
        each.video_id: [one for one in each.clips if not _is_whole(folder / one.file_name)]
        for each in sources
    }
    wanted = [each for each in sources if due[each.video_id]]
    if wanted and not places and not project:
        raise InputError(
            f"{folder} lacks the images of {len(wanted)} source(s). Get the collections that its README.md "
            "lists, and name each with --images FOLDER."
        )
    files = [*_files(places, {_name(each) for each in wanted}), *_listed(project)] if wanted else []
    originals = _originals(files, wanted, progress)
    names, outcomes = {file.name for file in files}, []
    for source in sources:
        original = originals.get(source.checksum)
        outcomes.append(_source(folder, source, due[source.video_id], original, _name(source) in names))
        progress("sources", len(outcomes), len(sources))
    return MaterializeResult.of(folder, outcomes, kind)


def _source(
    folder: Path, source: SourceRecipe, due: Sequence[ClipRecipe], original: Path | None, has_namesake: bool
) -> SourceOutcome:
    state, detail, missing = SourceState.PRESENT, None, due
    if due and original:
        try:
            pixels = read_picture(original).pixels
            for each in due:
                write_bytes(folder / each.file_name, png_of(figure(pixels, each.spec.masks, each.box)))
            state, missing = SourceState.SAME, ()
        except SourceError as error:
            state, detail = SourceState.FAILED, error.detail
    elif due and has_namesake:
        state, detail = SourceState.CHANGED, "A file has its name, but not its checksum."
    elif due:
        state, detail = SourceState.GONE, "No file has its checksum."
    return SourceOutcome.of(source, len(due), missing, state=state, detail=detail)


def _originals(
    files: Sequence[Path], wanted: Sequence[SourceRecipe], progress: Progress
) -> dict[str | None, Path]:
    """The wanted files by checksum. Those with a wanted name are read first, which usually suffices."""
    names, lacking = {_name(each) for each in wanted}, {each.checksum for each in wanted}
    found: dict[str | None, Path] = {}
    for done, file in enumerate(sorted(files, key=lambda file: file.name not in names)):
        if not lacking:
            break
        progress("find originals", done, len(files))
        with suppress(OSError):
            if file.is_file() and (sha256 := checksum(file)) in lacking:
                lacking.remove(sha256)
                found[sha256] = file
    progress("find originals", len(files), len(files))
    return found


def _files(places: Sequence[Path], names: Collection[str]) -> Iterator[Path]:
    for place in places:
        if not place.exists():
            raise InputError(f"--images: {place} does not exist. Name the folder of a collection.")
        if place.is_file():
            yield place
        seen = set()
        for parent, children, files in os.walk(place, followlinks=True):
            seen.add(os.path.realpath(parent))
            children[:] = [name for name in children if os.path.realpath(Path(parent, name)) not in seen]
            yield from (
                Path(parent, name) for name in files if name in names or name.lower().endswith(SUFFIXES)
            )


def _listed(project: Project | None) -> Iterator[Path]:
    for listing in listed_collections(project) if project else ():
        if project and listing.path.exists():
            originals = image_kind(project.kind).originals(listing).values()
            yield from (each.found for each in originals if each.found.is_file())


def _name(source: SourceRecipe) -> str:
    return PurePosixPath(source.uri).name


def _is_whole(picture: Path) -> bool:
    """A file that is cut short, or the pointer that Git LFS leaves, is no picture."""
    try:
        with picture.open("rb") as file:
            file.seek(-len(_PNG_END), os.SEEK_END)
            return file.read() == _PNG_END
    except OSError:
        return False
