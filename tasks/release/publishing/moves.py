"""The guard against a video, picture or patient that changes its split after it was published."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from sonoforge.schemas.names import split_named
from sonoforge.schemas.questions import Status
from sonoforge.schemas.sources import collection_name
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.core.source_list import shown
from sonoforge.tasks.release.publishing.guards import LossError
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.released_splits import Released, released_splits

_CAUSES_SHOWN = 8
_COPY, _FILE, _ID = "copy", "file", "id"


class MoveError(LossError):
    """The release would have moved something to another split."""


def refuse_moves(project: Project, ledger: Ledger, loss: LossError | None) -> LossError | None:
    """One move is too many: models have been trained on the one split, or scored on the other.

    `loss` is the other guard's refusal. Both are told at once, since one flag overrules them both.
    """
    moves = list(_moves(project, ledger))
    if not moves:
        return loss
    counts = Counter(
        f'from "{old.split}" in {old.release} to "{source.split}", '
        f"because {_cause(project, source, link, ledger.given_splits)}"
        for source, old, link in moves
    ).most_common()
    lines = [f"  {count} {cause}" for cause, count in counts[:_CAUSES_SHOWN]]
    if rest := sum(count for _, count in counts[_CAUSES_SHOWN:]):
        lines.append(f"  {rest} for other causes")
    noun = f"{project.kind.medium.source}s"
    fault = (
        f"Nothing was published: {len(moves)} {noun} would move to another split, such as {moves[0][0].uri}."
    )
    fix = (
        "Scores would no longer compare, and a model may have been trained on what is now held out. "
        "Undo the cause and build again, or publish with `build --allow-loss`."
    )
    return MoveError("\n".join([fault, *lines, fix, *([str(loss)] if loss else [])]))


def _moves(project: Project, ledger: Ledger) -> Iterator[tuple[SourceEntry, Released, str]]:
    """Each source that moves, where it last had questions, and what links the two."""
    last: dict[str | None, tuple[int, Released]] = {}
    for age, each in enumerate(released_splits(project.root)):
        for name in filter(None, (each.checksum, each.video_id)) if each.has_questions else ():
            last.setdefault(name, (age, each))
    copies = defaultdict(list)
    for source in ledger.log.sources:
        copies[source.duplicate_of].append(source.checksum)
    kept = {each.source.source_id: each.source for each in ledger.candidates if each.status is Status.KEPT}
    for source in kept.values():
        links = [(source.checksum, _FILE), (source.video_id, _ID)]
        # A move that was allowed is in a newer release than the copy that it left behind.
        links += [(checksum, _COPY) for checksum in copies[source.source_id]]
        if known := [(*last[name], link) for name, link in links if name in last]:
            newest = min(known, key=lambda each: each[0])[1].release
            for _, old, link in known:
                if old.release == newest and split_named(old.split) != split_named(source.split or ""):
                    yield source, old, link
                    break


def _cause(project: Project, source: SourceEntry, link: str, given: Mapping[str, str]) -> str:
    if link == _COPY:
        return f"{collection_name(source.uri)} has a copy there, which takes the published image's place"
    if source.source_id in given:
        return f"{given[source.source_id]} says so"
    if any(row.split and shown(row.uri) == source.uri for row in project.sources):
        return "sources.csv says so"
    if any(split_named(each) == split_named(source.split or "") for each in Path(source.uri).parent.parts):
        return 'its folder is called so (the line "folders: ignore" in columns.yaml turns that off)'
    return "splits.csv now says so, as after an edit or a git merge"
