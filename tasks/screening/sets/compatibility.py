"""Which two questions may share a set, as far as code can tell from their tags and embeddings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sonoforge.schemas.questions import CLIP_SCOPES, SetScope
from sonoforge.schemas.sources import is_transcript
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.words import has_phrase, stems
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.embeddings import Vectors, embed
from sonoforge.tasks.screening.exclusion import Claim, ClipContent, Exclusion

# Options this close in meaning are paraphrases, unless the tags give them opposite directions.
_TOO_ALIKE = 0.85
# An option that lies this much closer to its own organ than to another clip's hints at it.
_ORGAN_HINT = 0.1
_PLANES = ("long_axis", "short_axis")


@dataclass(frozen=True, eq=False)
class Member:
    """A question with all that the search by tags knows of it."""

    candidate: Candidate
    claim: Claim
    clip: ClipContent
    vector: Vectors
    organ_cosines: Mapping[str, float]
    """How close in meaning the answer is to each organ."""
    travels: bool
    """The answer moves the probe to another place."""
    names_structure: bool
    """The answer names a structure, if only as "a vein"."""


def has_own_wording(kit: Toolkit, candidate: Candidate) -> bool:
    """Whether a person wrote its stem or wrong options, which a set would replace."""
    kind, wording = kit.project.question_types[candidate.question_type], candidate.wording
    given = (candidate.revisions[0].question, *kind.stems, *kind.open_stems)
    return bool(candidate.reviews.edit and (wording.options or wording.stem not in given))


def members_of(kit: Toolkit, candidates: Sequence[Candidate]) -> list[Member]:
    """The questions whose answers can be compared with other clips by their tags."""
    exclusion = Exclusion(kit.tagger)
    fit = [
        (each, claim)
        for each in candidates
        if exclusion.is_logged(claim := exclusion.claim(each.answer), each)
        and (claim.moves or kit.project.question_types[each.question_type].open_stems)
    ]
    if not fit:
        return []
    organs = kit.project.vocabulary.organs
    organ_texts = [", ".join(names).replace("/", ", ") for names in organs.values()]
    texts = [each.answer for each, _ in fit] + organ_texts
    vectors, organ_vectors = np.split(embed(kit, texts), [len(fit)])
    return [
        Member(
            each,
            claim,
            exclusion.clip_content(each),
            vector,
            dict(zip(organs, organ_vectors @ vector, strict=True)),
            travels=any(kit.tagger.manoeuvre(move).by_target for move in claim.moves),
            names_structure=bool(claim.topic_words & kit.tagger.structures),
        )
        for (each, claim), vector in zip(fit, vectors, strict=True)
    ]


def pool_key(candidate: Candidate) -> tuple[object, ...]:
    """Only questions with the same key may share a set. Those from a transcript alone have no clip."""
    source = candidate.source
    return source.split, source.category, candidate.question_type, is_transcript(source.uri)


def can_share_a_set(one: Candidate, other: Candidate) -> bool:
    """Whether their clips don't overlap and their answers differ. This holds in every set."""
    is_same_video = one.source.video_id == other.source.video_id
    overlap = is_same_video and one.clip.spec.overlap_s(other.clip.spec) > 0.001
    return not overlap and stems(one.answer) != stems(other.answer)


def sound_parts(
    kit: Toolkit, group: Sequence[Candidate], clashes: Collection[frozenset[Candidate]] = ()
) -> Iterator[tuple[Candidate, ...]]:
    """The parts of an allowed size in which every two may share a set, the largest first."""
    return (
        part
        for size in kit.settings.screening.largest_first
        for part in combinations(group, size)
        if all(frozenset(pair) not in clashes and can_share_a_set(*pair) for pair in combinations(part, 2))
    )


def scopes_shared(one: Member, other: Member) -> frozenset[SetScope]:
    """The scopes in which the two may share a set.

    Across videos, an option that names or hints at an organ would let one still frame give the answer.
    """
    first, second = one.candidate, other.candidate
    named = one.claim.organs | other.claim.organs
    # So would one that names no action: what is only looked at is anatomy, however it is worded.
    act = bool(one.claim.moves and other.claim.moves)
    holds = {
        SetScope.VIDEO: first.source.video_id == second.source.video_id,
        SetScope.ORGAN: act
        and first.clip.organ == second.clip.organ is not None
        and named <= {first.clip.organ},
        SetScope.CATEGORY: act
        and not named
        and not _hints_at_organ(one, other)
        and not _hints_at_organ(other, one),
    }
    return frozenset(scope for scope in CLIP_SCOPES if holds[scope])


def _hints_at_organ(one: Member, other: Member) -> bool:
    own, others = one.candidate.clip.organ, other.candidate.clip.organ
    if not one.claim.topic_words or own == others is not None:
        return False
    says_where_to = one.travels and one.names_structure
    if own is None or says_where_to:
        return says_where_to
    other_cosine = one.organ_cosines[others] if others else float(np.median(list(one.organ_cosines.values())))
    return one.organ_cosines[own] - other_cosine >= _ORGAN_HINT


def are_compatible(one: Member, other: Member, exclusion: Exclusion) -> bool:
    """Whether each one's answer is likely to be false of the other's clip."""
    if not can_share_a_set(one.candidate, other.candidate):
        return False
    if exclusion.observed(one.claim, other.candidate) or exclusion.observed(other.claim, one.candidate):
        return False
    for claim, clip in ((one.claim, other.clip), (other.claim, one.clip)):
        if not (exclusion.rules_out(claim, clip) or exclusion.aims_elsewhere(claim, clip)):
            return False
    if _goes_where_said(one, other) or _goes_where_said(other, one):
        return False
    # The long axis of an organ may be the short axis of the body, so two turns are never told apart by it.
    if _plane_changes(one) & _plane_changes(other):
        return False
    directed = all(any(move.direction for move in each.claim.moves) for each in (one, other))
    return directed or float(one.vector @ other.vector) < _TOO_ALIKE


def _goes_where_said(option: Member, clip: Member) -> bool:
    """Whether the option moves to a place that the clip's narration names, and may move to untagged."""
    _, article, place = option.candidate.answer.rpartition(" the ")
    said = (event.quote for event in clip.candidate.clip.events)
    return option.travels and bool(article) and any(has_phrase(each, place) for each in said)


def _plane_changes(member: Member) -> set[str]:
    """The answer's manoeuvres, if all of them only change the plane."""
    moves = member.claim.moves
    return {move.manoeuvre for move in moves} if all(move.direction in _PLANES for move in moves) else set()


def affinity(one: Member, other: Member) -> float:
    """From 0 to 1: alike in subject, in the length of the option, and in the length of the clip."""

    def ratio(first: float, second: float) -> float:
        return min(first, second) / max(first, second, 1e-9)

    subject = float(np.clip(one.vector @ other.vector, 0, 1))
    style = ratio(len(one.candidate.answer), len(other.candidate.answer))
    length = ratio(one.candidate.clip.spec.duration_s, other.candidate.clip.spec.duration_s)
    return round(0.5 * subject + 0.25 * style + 0.25 * length, 3)
