"""The draft stage: the writer words a stem and an answer for each subject.

Distractors are written later, and only for questions that fit no balanced set.
"""

from collections import Counter

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Wording
from sonoforge.schemas.work import Draft, SourceWork
from sonoforge.tasks.core.candidate import tidy_option, unanswered
from sonoforge.tasks.drafting.grounding import check_anatomy, organ_mentions
from sonoforge.tasks.drafting.subjects import plan_drafts
from sonoforge.tasks.llm.replies import Line, Reply
from sonoforge.tasks.toolkit import Toolkit


class DraftReply(Reply):
    question: Line
    answer: Line


def write_drafts(kit: Toolkit, work: SourceWork) -> SourceWork:
    planned = plan_drafts(work.events, kit.project.question_types, kit.settings.clips)
    # By type, so that a local model reads each prompt's shared start once.
    planned.sort(key=lambda draft: draft.question_type)
    mentions = organ_mentions(work.transcript.words if work.transcript else (), kit.tagger)
    drafts = kit.gateway.together(Role.WRITER, lambda draft: _write(kit, work, draft, mentions), planned)
    return work.model_copy(update={"drafts": tuple(drafts)})


def _write(kit: Toolkit, work: SourceWork, draft: Draft, mentions: Counter[str]) -> Draft:
    if any(finding.reason for finding in draft.findings):
        return draft
    prompt = kit.prompt(
        "draft",
        type=kit.project.question_types[draft.question_type],
        category=kit.project.categories[work.row.category],
        events=draft.events,
    )
    try:
        answer = kit.gateway.ask(Role.WRITER, prompt, DraftReply)
    except NoAnswerError as error:
        return draft.model_copy(update={"findings": (*draft.findings, unanswered("draft", error))})
    wording = Wording(stem=answer.value.question, answer=tidy_option(answer.value.answer))
    findings = (*draft.findings, check_anatomy(wording.answer, mentions, kit.tagger))
    return draft.model_copy(update={"wording": wording, "call_id": answer.call_id, "findings": findings})
