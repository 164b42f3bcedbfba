"""What a question must pass before it is matched: the checks on its answer, which no rewrite changes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from sonoforge.schemas.calls import NoAnswerError
from sonoforge.schemas.questions import Finding, Reason, Status, Wording
from sonoforge.tasks.core.candidate import Candidate, open_by_format, unanswered
from sonoforge.tasks.screening import judge, rules
from sonoforge.tasks.screening.embeddings import embed
from sonoforge.tasks.screening.sets.member import organ_texts
from sonoforge.tasks.toolkit import Toolkit


def apply_answer_rules(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    """Also to questions that their clip has ruled out, so that every failed rule is on record."""
    for candidate in candidates:
        if candidate.revisions and candidate.status is not Status.KEPT:
            subject = rules.Subject(Wording(stem="", answer=candidate.answer), candidate.evidence, kit.tagger)
            findings = rules.apply(rules.ANSWER_RULES, subject)
            if candidate.is_open:
                candidate.require(findings)
            else:
                candidate.note(findings)


def check_answers(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    """The rules and then the judge, question by question, so that the first calls go out at once."""

    def check(candidate: Candidate) -> None:
        apply_answer_rules(kit, [candidate])
        if not candidate.is_open:
            return
        try:
            finding = judge.check_key(kit, candidate.evidence, candidate.wording.stem, candidate.answer)
        except NoAnswerError as error:
            finding = unanswered("answer_supported", error)
        candidate.key_checked = candidate.require([finding])

    apply_answer_rules(kit, [candidate for candidate in candidates if not candidate.is_open])
    due = open_by_format(candidates)
    # The embeddings that later steps need are made and stored while the judge is waited for.
    jobs: tuple[Callable[[], object], ...] = (
        partial(kit.gateway.map, check, due, "check answers"),
        partial(embed, kit, [candidate.answer for candidate in due] + organ_texts(kit)),
    )
    kit.gateway.map(lambda job: job(), jobs)


def reject_duplicates(kit: Toolkit, candidates: Sequence[Candidate], published: Collection[str]) -> None:
    """Of questions whose answers mean the same, in any split, one stays: by choice one already published.

    Only answers are compared, since stems are neutral and the members of a set share theirs.
    """
    due = [candidate for candidate in candidates if candidate.is_open]
    shares = kit.settings.splits
    due.sort(
        key=lambda each: (
            each.question_id not in published,
            -shares.get(each.source.split or "", 0),
            each.source.source_id,
            each.spec.start_s,
            each.question_id,
        )
    )
    vectors = embed(kit, [candidate.answer for candidate in due])
    kept: defaultdict[object, list[int]] = defaultdict(list)
    for index, candidate in enumerate(due):
        # Embeddings barely tell "more" from "less", or one order of steps from another.
        rivals = kept[candidate.format, candidate.question_type, kit.tagger.tags(candidate.answer).moves]
        similarity = vectors[rivals] @ vectors[index]
        problem = None
        if rivals and similarity.max() >= min(kit.settings.screening.duplicate_similarity, 0.9999):
            twin = due[rivals[int(np.argmax(similarity))]]
            problem = f'{twin.question_id} ({twin.source.split}) has the answer "{twin.answer}".'
        if candidate.require([Finding.of("duplicate_question", Reason.DUPLICATE_QUESTION, problem)]):
            rivals.append(index)
