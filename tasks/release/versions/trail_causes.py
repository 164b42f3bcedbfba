"""Causes that lie in writing and screening: the first step at which a question's audit trails differ."""

import re
from collections.abc import Sequence
from itertools import permutations, zip_longest

from sonoforge.schemas.questions import Format, Reason, Status
from sonoforge.schemas.tables import DecisionEntry, PairEntry, QuestionEntry, RevisionEntry
from sonoforge.schemas.versions import Cause, CauseKind
from sonoforge.tasks.release.versions.release_pair import (
    CHECKS,
    CHOSEN,
    DISTRACTORS,
    DRAFT,
    SWITCHES,
    RecordedStep,
    Records,
    ReleasePair,
)
from sonoforge.tasks.release.versions.source_causes import of_events, of_source

_SET = "set"
_QUESTION_ID = re.compile(r"\b[0-9a-f]{12}\b")
_BY_REASON: dict[Reason | None, tuple[str, ...]] = {
    Reason.GATE_FAILED: ("gate.publish_failed",),
    Reason.NO_SET: ("screening.rewrite_rounds",),
    Reason.TOO_MUCH_MASKED: ("masks.enabled", "masks.max_hidden"),
    Reason.TEXT_LEGIBLE: ("masks.enabled", "masks.reread"),
    Reason.TEXT_REMAINS: ("masks.enabled", "masks.reread"),
    Reason.NOT_SHOWN: ("models.vision", "screening.vision", "screening.vision_frames"),
}
# A check that is on record only where it fails, and the check that is made in the same call.
_MADE_WITH = {"worth_asking": "answer_supported"}


def of_trail(pair: ReleasePair, question_id: str, is_explained: bool) -> list[Cause]:
    """`is_explained` says that its events or source differ, which is reason enough for other words."""
    revisions = pair.old.revisions[question_id], pair.new.revisions[question_id]
    # A set takes only the answer from a draft, so the draft's stem has no part in what is published.
    is_published = all(question_id in each.questions for each in (pair.old, pair.new))
    stem_is_moot = is_published and any(each.set_of(question_id) for each in (pair.old, pair.new))
    for number, (old, new) in enumerate(zip_longest(*revisions)):
        if old and new and _words(old, stem_is_moot) == _words(new, stem_is_moot):
            continue
        if _SET in (old and old.origin, new and new.origin):
            # A question that was ruled out before matching left its set for that reason alone.
            is_early = any(each is None for each in (old, new)) and _is_stopped(pair, question_id)
            return _of_checks(pair, question_id, number - 1) if is_early else of_set(pair, question_id)
        if old is None or new is None:
            return _of_checks(pair, question_id, number - 1)
        # A rewrite answers the faults that were found, so other faults come before another rewrite.
        causes = _of_checks(pair, question_id, number - 1) if number else []
        causes += _of_writing(pair, old, new)
        if causes or is_explained:
            return causes
        asked = "the same request" if old.call_id == new.call_id else "another request or model"
        return pair.unrecorded(f"The {new.origin} step gave other words, from {asked}.")
    return _of_checks(pair, question_id, len(revisions[0]) - 1)


def _words(revision: RevisionEntry, stem_is_moot: bool) -> object:
    stem = None if stem_is_moot and revision.origin == "draft" else revision.question
    return stem, revision.options, revision.answer


def _is_stopped(pair: ReleasePair, question_id: str) -> bool:
    verdicts = (each.candidates[question_id] for each in (pair.old, pair.new))
    return any(each.status is not Status.KEPT and each.reason is not Reason.NO_SET for each in verdicts)


def _of_writing(pair: ReleasePair, old: RevisionEntry, new: RevisionEntry) -> list[Cause]:
    if old.origin != new.origin or new.origin not in ("draft", "distractors", "rewrite"):
        return []
    causes = []
    if old.call_id != new.call_id:
        for records, revision in ((pair.old, old), (pair.new, new)):
            # Wrong options may have come in one reply with the answer.
            is_drafted = revision.call_id == records.revisions[revision.question_id][0].call_id
            causes += pair.asked_otherwise(DRAFT if is_drafted else DISTRACTORS)
    # The seed orders the options, so it counts whatever was asked.
    return causes + (pair.settings("seed") if new.options else [])


def _of_checks(pair: ReleasePair, question_id: str, number: int) -> list[Cause]:
    """Why the same words, of the revision with this number, fared differently."""
    old, new = (_decisions(each, question_id, number) for each in (pair.old, pair.new))
    faults = [{each.check_name: each for each in side if each.reason} for side in (old, new)]
    if faults[0].keys() == faults[1].keys():
        rewrites = [len(each.revisions[question_id]) - 1 > number for each in (pair.old, pair.new)]
        return pair.settings("screening.rewrite_rounds") if faults[0] and rewrites[0] != rewrites[1] else []
    causes = []
    for name, fault in {**faults[0], **faults[1]}.items():
        is_new = name in faults[1]
        if name in faults[0] and is_new:
            continue
        failing, other = (pair.new, old) if is_new else (pair.old, new)
        if name == CHOSEN:
            causes += pair.drafted_otherwise(failing.candidates[question_id].source_id)
            continue
        check = _MADE_WITH.get(name, name)
        was_run = any(each.check_name == check for each in other)
        # A check that one trail never reached, because an earlier one stopped it, has not changed.
        if not was_run and faults[not is_new].keys() - faults[is_new].keys():
            continue
        # A duplicate that only one release has would have decided the check whatever its threshold.
        named = set(_QUESTION_ID.findall(fault.detail)) & failing.candidates.keys()
        if fault.passed is not None and all(named <= each.candidates.keys() for each in (pair.old, pair.new)):
            causes += pair.settings(*_BY_REASON.get(fault.reason, ()))
            if was_run:
                causes += _of_check(pair, question_id, check, old, new)
            elif name in SWITCHES:
                causes += pair.settings(SWITCHES[name])
        if failing.candidates[question_id].status is Status.KEPT:
            detail = (
                f'Only in {failing.name} did it fail the check "{name}", and was rewritten. {fault.detail}'
            )
            causes.append(Cause(kind=CauseKind.CHECK_CHANGED, detail=detail))
    return causes


def _decisions(records: Records, question_id: str, number: int) -> list[DecisionEntry]:
    revision = records.revisions[question_id][number].revision if number >= 0 else None
    # Before there are words to compare, all that counts is what stood in the way of writing them.
    return [each for each in records.decisions[question_id] if number < 0 or each.revision == revision]


def _of_check(
    pair: ReleasePair, question_id: str, name: str, old: Sequence[DecisionEntry], new: Sequence[DecisionEntry]
) -> list[Cause]:
    if name == "clip_length":
        return pair.length_limits(question_id)
    names = [name]
    if name in ("blind", "options_only"):
        is_free = pair.new.candidates[question_id].format is Format.FREE
        names = ["blind_answer", name] if is_free else [f"{name}_vote"]
    for each in names:
        calls = ([row.call_id for row in side if row.check_name == each] for side in (old, new))
        if causes := pair.step(CHECKS.get(each, RecordedStep()), *calls):
            return causes
    return []


def of_set(pair: ReleasePair, question_id: str) -> list[Cause]:
    old, new = pair.old.set_of(question_id), pair.new.set_of(question_id)
    if not (old or new):
        return []
    if switched := pair.settings("screening.sets", "screening.set_sizes"):
        return switched
    if old and new and old[0].set_id == new[0].set_id:
        return _within_set(pair, old, new)
    causes, sentences = [], []
    for members, own, other, fact in (
        (old, pair.old, pair.new, f"Its set {{}} is not in {pair.new.name}."),
        (new, pair.new, pair.old, "It is in the new set {}."),
    ):
        if members:
            fates = (_fate(pair, each, other) for each in members if each.question_id != question_id)
            sentences += [fact.format(members[0].set_id), *filter(None, fates)]
        for shown, offered in permutations([each.question_id for each in members], 2):
            ids = shown, offered
            if failed := _new_objection(own.pairs[ids], other.pairs[ids]):
                # A question is in no proposal after the one that became its set.
                passed = max(own.pairs[ids], key=lambda each: each.attempt or 0)
                causes += pair.step(CHECKS["option_false"], [passed.call_id], [failed.call_id])
                sentences.append(
                    f"In {other.name} the judge did not rule out {offered}'s answer for {shown}."
                )
                break
    return [*causes, Cause(kind=CauseKind.SET_CHANGED, detail=" ".join(sentences))]


def _new_objection(own: Sequence[PairEntry], others: Sequence[PairEntry]) -> PairEntry | None:
    """The other release's verdict against a pair of this set, unless both releases got it."""
    shared = {each.call_id for each in own if not each.exclusive}
    return next((each for each in others if own and not each.exclusive and each.call_id not in shared), None)


def _within_set(pair: ReleasePair, old: Sequence[QuestionEntry], new: Sequence[QuestionEntry]) -> list[Cause]:
    answers = {each.question_id: each.answer for each in old}
    if others := [each.question_id for each in new if answers.get(each.question_id) != each.answer]:
        detail = f"Its set shares its options, and the answer of {', '.join(others)} changed."
        return [Cause(kind=CauseKind.SET_CHANGED, detail=detail)]
    what = "stem" if old[0].question != new[0].question else "order of options"
    return pair.settings("seed") or pair.unrecorded(f"Its set has the same members and another {what}.")


def _fate(pair: ReleasePair, member: QuestionEntry, other: Records) -> str | None:
    """Why another member of the set could not join it in the other release, or None if it could."""
    candidate = other.candidates.get(member.question_id)
    if candidate is None:
        causes = of_source(pair, member.source_id) or of_events(pair, member.question_id)
        why = f" ({', '.join(dict.fromkeys(cause.kind for cause in causes))})" if causes else ""
        return f"{other.name} lacks its member {member.question_id}{why}."
    if candidate.status is not Status.KEPT and candidate.reason is not Reason.NO_SET:
        return f"Its member {member.question_id} is {candidate.status} in {other.name} ({candidate.reason})."
    return None
