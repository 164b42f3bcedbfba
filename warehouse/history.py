"""Looks up what happened to questions, straight from the Parquet files of a release or of the last build."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.questions import Reason, Status
from sonoforge.schemas.results import History, Rejections
from sonoforge.schemas.tables import CandidateEntry, DecisionEntry, EventEntry, RevisionEntry, SourceEntry
from sonoforge.schemas.turns import TurnStage, is_opening
from sonoforge.warehouse.former_ids import counterparts
from sonoforge.warehouse.last_build import read_last_build
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release, list_releases


@dataclass(frozen=True)
class Place:
    release: str | None
    folder: Path
    origin: str = "build"


def history(project: Project, prefix: str, release: str | None) -> History:
    """From the newest place that knows the question."""
    wanted, searched = prefix.strip().lower(), _places(project, release)
    found = _find(searched, wanted) if wanted else None
    name = found[1].question_id if found else wanted
    if found is None or (
        found[0].release and find_release(project.root, found[0].release).predates_allow_list
    ):
        # The question may have had another id in the first format, or have one since.
        other = counterparts(project.root, [name]).get(name)
        newer = searched[: searched.index(found[0])] if found else searched
        found = (_find(newer, other) if other else None) or found
    if found is None:
        raise InputError(
            f'No question has an id that starts with "{prefix}". `sonoforge rejected` lists ids, and so does '
            '`sonoforge sql "FROM candidates"`.'
        )
    return _history(*found)


def _find(searched: Sequence[Place], prefix: str) -> tuple[Place, CandidateEntry] | None:
    # As a range, so that the parts of the file that lie outside it are not read.
    where = (pc.field("question_id") >= prefix) & (pc.field("question_id") < f"{prefix}\U0010ffff")
    for place in searched:
        found = read_rows(place.folder / "candidates.parquet", CandidateEntry, where)
        if len(found) > 1:
            some = ", ".join(candidate.question_id for candidate in found[:5])
            raise InputError(f'{len(found)} ids start with "{prefix}", such as {some}. Type more of the id.')
        if found:
            return place, found[0]
    return None


def history_of_image(project: Project, name: str, release: str | None) -> History | None:
    """By the end of its path, with or without the suffix. Of several questions, a kept one comes first."""
    if project.kind.medium.is_timed or not name.strip():
        return None
    place = _places(project, release)[0]
    pattern = f"(^|/){re.escape(name.strip())}(\\.\\w+)?$|/{re.escape(PurePosixPath(name.strip()).stem)}$"
    where = pc.match_substring_regex(pc.field("uri"), pattern, ignore_case=True)
    sources = read_rows(place.folder / "sources.parquet", SourceEntry, where)
    if len(sources) > 1:
        some = ", ".join(source.uri for source in sources[:5])
        raise InputError(f'{len(sources)} images are called "{name}", such as {some}. Type more of the path.')
    if not sources:
        return None
    (source,) = sources
    own = read_rows(place.folder / "candidates.parquet", CandidateEntry, _of(source.source_id))
    found = [each for each in own if is_opening(each.turn)]
    if not found:
        raise InputError(f"{source.uri} gave no question. {source.detail or ''}".strip())
    first, *others = sorted(found, key=lambda each: (each.status is not Status.KEPT, each.question_type))
    return _history(place, first).model_copy(update={"others": tuple(others)})


def _of(source_id: str) -> Any:
    return pc.field("source_id") == source_id


def rejections(project: Project, release: str | None) -> list[Rejections]:
    """The commonest reason first."""
    groups: defaultdict[Reason, list[CandidateEntry]] = defaultdict(list)
    where = pc.field("status") == Status.REJECTED.value
    folder = _places(project, release)[0].folder
    for candidate in read_rows(folder / "candidates.parquet", CandidateEntry, where):
        if candidate.reason:
            groups[candidate.reason].append(candidate)
    return [
        Rejections(
            reason=reason,
            meaning=reason.meaning,
            count=len(group),
            questions=tuple(group),
            events=read_rows(folder / "events.parquet", EventEntry, among_passed_over(group)),
        )
        for reason, group in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    ]


def among_passed_over(candidates: Sequence[CandidateEntry]) -> Any:
    """A filter for the events of those that were never written."""
    ids = [event_id for each in candidates if not each.answer for event_id in each.event_ids]
    return pc.field("event_id").isin(pa.array(ids, pa.string()))


def _places(project: Project, release: str | None) -> list[Place]:
    if found := places(project, release):
        return found
    raise InputError("This project has no questions yet. Run `sonoforge build`.")


def places(project: Project, release: str | None) -> list[Place]:
    """The folders that hold verdicts, newest first."""
    releases = [find_release(project.root, release)] if release else list_releases(project.root)
    found = [Place(each.manifest.release, each.audit, each.manifest.origin) for each in releases]
    last = None if release else read_last_build(project.store)
    if last and last.has_trail:
        names = [place.release for place in found]
        after = names.index(last.result.latest_release) + 1 if last.result.latest_release in names else 0
        found.insert(after, Place(None, last.folder(project.store)))
    return found[::-1]


def _history(place: Place, candidate: CandidateEntry) -> History:
    own = pc.field("question_id") == candidate.question_id
    of_source = _of(candidate.source_id)
    others = read_rows(place.folder / "candidates.parquet", CandidateEntry, of_source)
    events = read_rows(place.folder / "events.parquet", EventEntry, of_source)
    is_published = place.release and candidate.file_name
    return History(
        release=place.release,
        candidate=candidate,
        source=read_rows(place.folder / "sources.parquet", SourceEntry, of_source)[0],
        events=tuple(event for event in events if event.event_id in candidate.event_ids),
        revisions=read_rows(place.folder / "revisions.parquet", RevisionEntry, own),
        decisions=read_rows(place.folder / "decisions.parquet", DecisionEntry, own),
        clip=f"releases/{place.release}/{candidate.file_name}" if is_published else None,
        twins=twins_of(candidate, others),
        turns=turns_after(candidate, others),
        origin=place.origin,
    )


def turns_after(opening: CandidateEntry, of_source: Sequence[CandidateEntry]) -> tuple[CandidateEntry, ...]:
    places = {
        (list(TurnStage).index(turn.stage), turn.round): each
        for each in of_source
        if (turn := each.turn) and turn.case_id == opening.question_id != each.question_id
    }
    return tuple(places[place] for place in sorted(places))


def twins_of(candidate: CandidateEntry, of_source: Sequence[CandidateEntry]) -> tuple[str, ...]:
    """Those that are not rejected already. An image's questions are each of another task or structure."""
    return tuple(
        each.question_id
        for each in of_source
        if not candidate.is_image
        and (each.answer, each.start_s) == (candidate.answer, candidate.start_s)
        and each.question_id != candidate.question_id
        and each.status is not Status.REJECTED
    )
