"""Makes a clip with its text hidden, and reads it again. Each step is kept in the store."""

from collections.abc import Sequence
from typing import NamedTuple

from sonoforge.schemas.media import WHOLE_FRAME, ClipFacts, ClipSpec, Rect, Span, TextLine
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.work import Clip, SourceWork, Video
from sonoforge.tasks.video.clips import crop_of, cut_clip
from sonoforge.tasks.video.frames import picture_of
from sonoforge.tasks.video.lettering import read_lettering
from sonoforge.tasks.video.masks import clear_of, merged, stretches
from sonoforge.tasks.video.probe import probe
from sonoforge.warehouse.project import Project

# Raise a number when its step would give another result for the same input.
_CLIPS_VERSION = 2
_LETTERING_VERSION = 2


class MaskedClip(NamedTuple):
    spec: ClipSpec
    clip: Clip
    legible: tuple[TextLine, ...] | None
    """What can be read in the finished clip; None if the settings say not to look."""


class _Places(Record):
    """Without the words, which may be a patient's name."""

    rects: tuple[Rect, ...]


class _Lines(Record):
    lines: tuple[TextLine, ...]


def masked_clip(
    project: Project, work: SourceWork, spec: ClipSpec, blends: Sequence[Span] = ()
) -> MaskedClip:
    """Raises SourceError if the source cannot be read there."""
    video, settings = work.fetched, project.settings.masks
    spec = clear_of(blends, spec, project.settings.clips.min_s)
    masks = [mask for mask in (*spec.masks, *work.row.masks) if mask.shared_area(spec.roi)]
    if settings.enabled:
        for stretch in stretches(spec, work.scenes, blends):
            masks += _text_places(project, video, ClipSpec(**dict(stretch), roi=spec.roi))
    made = _made(project, video, spec, masks)
    if settings.enabled and made.legible:
        # What the first reading missed is hidden too, which saves the question. The next reading is final.
        crop = crop_of(spec.roi, picture_of(project.root / video.path, video.info))
        made = _made(project, video, spec, [*masks, *(line.rect.within(crop) for line in made.legible)])
    return made


def _text_places(project: Project, video: Video, stretch: ClipSpec) -> tuple[Rect, ...]:
    def make() -> _Places:
        lines = read_lettering(project.root / video.path, video.info, stretch)
        return _Places(rects=tuple(line.rect for line in lines))

    key = digest("masks", _LETTERING_VERSION, video.checksum, stretch)
    return project.store.result("masks", key, _Places, make).rects


def _made(project: Project, video: Video, spec: ClipSpec, masks: list[Rect]) -> MaskedClip:
    spec = spec.model_copy(update={"masks": merged(masks)})
    store, key = project.store, digest("clips", _CLIPS_VERSION, video.checksum, spec)
    target = store.path("clips", key, ".mp4")

    def reread() -> _Lines:
        info = probe(target)
        whole = ClipSpec(start_s=0, end_s=info.duration_s, roi=WHOLE_FRAME)
        return _Lines(lines=tuple(read_lettering(target, info, whole, second_look=True)))

    if not target.exists():
        store.forget("clips", key)
    facts = store.result(
        "clips", key, ClipFacts, lambda: cut_clip(project.root / video.path, video.info, spec, target)
    )
    legible = None
    if project.settings.masks.reread:
        legible = store.result("rereads", digest(_LETTERING_VERSION, key), _Lines, reread).lines
    return MaskedClip(spec, Clip(path=target.relative_to(project.root).as_posix(), facts=facts), legible)
