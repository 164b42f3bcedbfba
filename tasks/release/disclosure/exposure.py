"""What a release of the first format holds that would stay in the project today."""

from collections import Counter
from collections.abc import Iterator

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.versions import Exposure
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.release.disclosure.contents import project_of, public_contents
from sonoforge.warehouse.releases import Release

_TEXTS = {
    "names": ("README.md, data/ and audit/", "Sources that go by the name of a local file, folder or server"),
    "reviews": ("audit/", "Decisions that name their reviewer, with any reason that was typed"),
    "messages": ("audit/", "Messages that may quote a file's name, a label or an error"),
    "ids": ("data/ and audit/", "Ids that can be recomputed from a file's name or a patient's number"),
    "pictures": ("clips/ or images/", "Pictures whose masks may leave a header legible"),
    "settings": (
        "manifest.json",
        "Sections of the settings that name a path, variable or model's option",
    ),
}


def exposures(release: Release) -> tuple[Exposure, ...]:
    counts = Counter(_exposed(release)) if release.predates_allow_list else Counter()
    return tuple(
        Exposure(kind=kind, where=where, count=counts[kind], detail=f"{text}: {counts[kind]}.")
        for kind, (where, text) in _TEXTS.items()
        if counts[kind]
    )


def _exposed(release: Release) -> Iterator[str]:
    """The kind of each thing that an export would change."""
    own = release.contents(with_trail=True)
    try:
        public = public_contents(own, project_of(release))
    except InputError:
        # A mistake in the project's files is no fault of the release. Typed titles then count as names.
        public = public_contents(own, None)
    for was, now in zip(own.log.sources, public.log.sources, strict=True):
        is_named = (was.uri, was.title, was.category) != (now.uri, now.title, now.category)
        yield from ["names"] * is_named + ["messages"] * bool(was.detail)
        yield from ["ids"] * (was.uri != now.uri and not (own.manifest.kind.medium.is_timed and was.checksum))
    for before, after in zip(own.trail.decisions, public.trail.decisions, strict=True):
        if before.passed is False or before.check_name == REVIEW:
            kind = "reviews" if before.check_name == REVIEW else "messages"
            yield from [kind] * (before.detail != after.detail)
    yield from ["pictures"] * len({each.file_name for each in own.questions if each.file_name})
    settings = public.manifest.settings
    yield from ("settings" for name, value in own.manifest.settings.items() if value != settings[name])
