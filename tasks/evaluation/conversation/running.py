"""One evaluation of a chest release: every case's first pass, and then the re-evaluations."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from sonoforge.schemas.conversations import Conversation, Said
from sonoforge.schemas.evals import READER, Answer, Mode
from sonoforge.schemas.report import EvalResult
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.evaluation.asking import open_run, require_pictures
from sonoforge.tasks.evaluation.choice_judge import ChoiceJudge
from sonoforge.tasks.evaluation.conversation.cases import PublishedCase, cases_of, sample
from sonoforge.tasks.evaluation.conversation.course import is_to, replayed, with_reading
from sonoforge.tasks.evaluation.conversation.dialogue import Dialogue
from sonoforge.tasks.evaluation.conversation.findings import caveats, reasoning_of, run_caveats, transcript_of
from sonoforge.tasks.evaluation.conversation.transcript import StoredConversations
from sonoforge.tasks.evaluation.runs import waiting_batch
from sonoforge.tasks.evaluation.tested_model import TestedModel
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.warehouse.releases import Release


class _Job(NamedTuple):
    case: PublishedCase
    earlier: Conversation | None
    """The conversation that it continues."""
    stored: Conversation | None


def run_cases(
    kit: Toolkit,
    release: Release,
    model: ModelSettings,
    mode: Mode,
    split: str | None,
    limit: int | None,
    judge: bool,
) -> EvalResult:
    every, notes = cases_of(release, split)
    cases = sample(every, limit, kit.settings.seed) if limit else every
    reader = ChoiceJudge(kit)
    run = _Run(open_run(kit, release, model, mode), release, every, reader if judge else None)
    run.finish(cases, _first_pass, "cases")
    if not reader.has_stopped:
        run.finish(cases, _re_evaluation, "re-evaluations")
    faults, folder = run.faults + reader.faults, run.subject.folder.reopened()
    notes += dict.fromkeys(reader.notes)
    notes += [f"{count} broke off: {fault}" for fault, count in Counter(faults).most_common(3)]
    transcripts = [(folder, transcript_of(release, folder, every))]
    reasoning = reasoning_of(transcripts, cases)
    return EvalResult(
        release=release.name,
        run=folder.name,
        model=folder.run.model,
        mode=mode,
        questions=len(cases),
        reused=len(cases) - len(run.asked),
        model_calls=kit.gateway.new_calls,
        dollars=kit.gateway.meter.cost().dollars,
        pending=len(faults),
        notes=(*notes, *caveats(release, cases, reasoning), *run_caveats(transcripts, cases)),
        sections=(),
        reasoning=reasoning,
        awaiting=waiting_batch(kit, folder) if judge else None,
    )


def _first_pass(transcript: StoredConversations, case: PublishedCase) -> _Job:
    return _Job(case, None, transcript.first_pass(case))


def _re_evaluation(transcript: StoredConversations, case: PublishedCase) -> _Job | None:
    sequel = transcript.sequel(case)
    return _Job(sequel.case, sequel.earlier, sequel.held) if sequel else None


@dataclass
class _Run:
    subject: TestedModel
    release: Release
    every: Sequence[PublishedCase]
    judge: ChoiceJudge | None
    asked: set[PublishedCase] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def finish(
        self,
        cases: Sequence[PublishedCase],
        job_of: Callable[[StoredConversations, PublishedCase], _Job | None],
        label: str,
    ) -> None:
        """A conversation stops at a reply that code cannot read, and goes on once the judge has read it."""

        def jobs(cases: Sequence[PublishedCase]) -> dict[PublishedCase, _Job]:
            transcript = transcript_of(self.release, self.subject.folder, self.every)
            return {case: job for case in cases if (job := job_of(transcript, case))}

        due = {case: job for case, job in jobs(cases).items() if self._is_due(job.stored)}
        self._hold_all(due, label, asks_again=True)
        while self.judge and (cases := self._judged(self.judge, jobs(cases))):
            due = {case: job for case, job in jobs(cases).items() if _goes_on(job.stored)}
            self._hold_all(due, label, asks_again=False)

    def _is_due(self, stored: Conversation | None) -> bool:
        return _goes_on(stored) or any(map(self.subject.is_due, stored.turns if stored else ()))

    def _hold_all(self, jobs: dict[PublishedCase, _Job], label: str, asks_again: bool) -> None:
        """With `asks_again`, from the first stored turn that is due. Otherwise from the end."""

        def hold(job: _Job) -> None:
            turns = job.stored.turns if job.stored else ()
            kept = tuple(takewhile(lambda each: not (asks_again and self.subject.is_due(each)), turns))
            held = Dialogue(self.subject, self.release, job.case, job.earlier, kept).hold()
            if not job.stored or (turns, job.stored.error) != (held.turns, held.error):
                self._store(held)
            if held.error and not held.stopped_by:
                self.faults.append(held.error)

        if jobs and self.subject.folder.run.mode is not Mode.BLIND:
            require_pictures(self.subject.model, self.subject.folder.run.mode)
        self.asked.update(jobs)
        self.subject.kit.gateway.map(hold, list(jobs.values()), label)

    def _judged(self, judge: ChoiceJudge, jobs: dict[PublishedCase, _Job]) -> list[PublishedCase]:
        """The cases in which the judge has now read a reply."""
        done = []

        def read(item: tuple[PublishedCase, PublishedCase, Conversation]) -> None:
            owner, case, stored = item
            turns = tuple(
                _read(judge, case, each) if judge.has_to_read(each) else each for each in stored.turns
            )
            if turns != stored.turns:
                self._store(replayed(case, stored.model_copy(update={"turns": turns, "error": None})))
                done.append(owner)

        unread = [
            (owner, job.case, job.stored)
            for owner, job in jobs.items()
            if job.stored and any(map(judge.has_to_read, job.stored.turns))
        ]
        judge.read_all(read, unread)
        return [] if judge.has_stopped else done

    def _store(self, conversation: Conversation) -> None:
        # First, so that a stop between the two leaves the case to be taken up again.
        self.subject.folder.add([] if conversation.after else _answers(conversation))
        self.subject.folder.add_conversation(conversation)


def _goes_on(stored: Conversation | None) -> bool:
    """Whether the model has a question to answer."""
    return stored is None or bool(stored.error and not stored.stopped_by)


def _read(judge: ChoiceJudge, case: PublishedCase, said: Said) -> Said:
    row = next(each for each in case.rows if is_to(said, each))
    if not (reading := judge.read(row, row.options, said.reply)):
        return said
    said = with_reading(said, row, reading.status, reading.chosen)
    return said.model_copy(update={**judge.signature, "reader": READER})


def _answers(conversation: Conversation) -> Sequence[Answer]:
    return [
        Answer(
            **each.model_dump(include=set(Answer.model_fields)),
            score=int(each.right) if each.status.has_score else None,
            chosen_index=each.chosen[0] if len(each.chosen) == 1 else None,
            detail=each.explanation or "",
            created_at=conversation.created_at,
        )
        for each in conversation.turns
    ]
