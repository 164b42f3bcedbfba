"""What it takes to remake a release's clips."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from sonoforge.schemas.exports import ClipRecipe, SourceRecipe
from sonoforge.schemas.tables import QuestionEntry, SourceEntry
from sonoforge.warehouse.clips import spec_of


def recipes(
    questions: Sequence[QuestionEntry],
    sources: Sequence[SourceEntry],
    name_of: Callable[[QuestionEntry], str],
    sketches: Mapping[str, str],
) -> tuple[SourceRecipe, ...]:
    """One recipe for each source file. `sketches` are by the clips' file names."""
    checksums = {source.source_id: source.checksum for source in sources}
    files = _file_ids(sources, {question.source_id for question in questions})
    videos: defaultdict[str, defaultdict[str, list[QuestionEntry]]] = defaultdict(lambda: defaultdict(list))
    owners: dict[str, str] = {}
    firsts: dict[str, QuestionEntry] = {}
    for question in questions:
        name, owner = name_of(question), files[question.source_id]
        if question.is_image:
            # Copies of one image give the same picture.
            owner = owners.setdefault(name, question.source_id)
        videos[owner][name].append(question)
        firsts.setdefault(owner, question)
    return tuple(
        SourceRecipe(
            video_id=video_id,
            uri=firsts[video_id].source_uri,
            checksum=checksums[firsts[video_id].source_id],
            clips=tuple(
                ClipRecipe(
                    file_name=name,
                    spec=spec_of(asked[0]),
                    sketch=sketches.get(name),
                    question_ids=tuple(question.question_id for question in asked),
                    box=asked[0].box,
                )
                for name, asked in sorted(clips.items())
            ),
        )
        for video_id, clips in sorted(videos.items())
    )


def _file_ids(sources: Sequence[SourceEntry], asked: Collection[str]) -> dict[str, str]:
    """The video id for each source id. A trimmed copy has its own timeline, so it keeps its source id."""
    videos: defaultdict[str, dict[str | None, str]] = defaultdict(dict)
    used = [source for source in sources if source.source_id in asked]
    for source in used:
        videos[source.video_id].setdefault(source.checksum, source.source_id)
    return {
        each.source_id: files[each.checksum] if len(files := videos[each.video_id]) > 1 else each.video_id
        for each in used
    }
