"""One person's way through a test. They take one at a time, and it keeps its settings until it is over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Answer, Mode
from sonoforge.schemas.exams import MAX_SIZE, USUAL_SIZE, Exam, Shown, Sitting
from sonoforge.schemas.questions import Format
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.review.exam import Paper, person_run
from sonoforge.tasks.review.seen_keys import given_away, glimpses_of, keys_reviewed
from sonoforge.warehouse.evals import Answers
from sonoforge.warehouse.snapshot import Snapshot
from sonoforge.warehouse.visits import Visits


@dataclass(frozen=True)
class Progress:
    done: list[tuple[QuestionEntry, Answer]]
    """In the order of the sample."""
    left: list[QuestionEntry]
    left_out: int
    """Questions of the sample that something has given away."""

    @property
    def total(self) -> int:
        return len(self.done) + len(self.left)


@dataclass(frozen=True)
class Taker:
    root: Path
    name: str
    paper: Paper
    snapshot: Snapshot
    decisions: Decisions

    @property
    def visits(self) -> Visits:
        return Visits.of_person(self.root, self.name)

    def answers(self, mode: Mode) -> Answers:
        return person_run(self.root, self.name, mode).answers()

    def open_sitting(self) -> Sitting | None:
        if sitting := self.visits.sitting:
            return None if sitting.is_over else sitting
        # Answers from another machine, or from before tests were remembered: a blind one must go on blind.
        if begun := self.paper.named({key[0] for key in self.answers(Mode.BLIND)}):
            size = min(max(len(begun), USUAL_SIZE), MAX_SIZE)
            exam = Exam(mode=Mode.BLIND, format=begun[0].format, size=size)
            return Sitting(exam=exam, earlier_answers=0) if self.progress(exam).left else None
        return None

    def is_under_way(self, sitting: Sitting) -> bool:
        return len(self.answers(sitting.exam.mode)) > sitting.earlier_answers

    def sit(self, wanted: Exam) -> Sitting:
        """The test that they have begun, or else a new one as they want it."""
        if (sitting := self.open_sitting()) and sitting.exam != wanted:
            would_unblind = sitting.exam.mode is Mode.BLIND and wanted.mode is not Mode.BLIND
            if not ((would_unblind or self.is_under_way(sitting)) and self.progress(sitting.exam).left):
                self.end(sitting)
                sitting = None
        if sitting is None:
            self.progress(wanted)  # A test that cannot be taken is not begun.
            sitting = Sitting(exam=wanted, earlier_answers=len(self.answers(wanted.mode)))
        if sitting != self.visits.sitting:
            self.visits.add([sitting])
        return sitting

    def end(self, sitting: Sitting) -> None:
        """Their score may be shown from now on, so the keys that it tells count as seen."""
        given = list(self.answers(sitting.exam.mode).values())[sitting.earlier_answers :]
        questions = self.paper.named({each.question_id for each in given})
        told = questions if _tells_keys(questions, given) else []
        over = sitting.model_copy(update={"is_over": True})
        self.visits.add([*glimpses_of(self.snapshot, told, Shown.KEY), over])

    def progress(self, exam: Exam) -> Progress:
        drawn = self.paper.questions(exam.size, exam.format)
        if exam.mode is Mode.VIDEO and drawn:
            drawn = [each for each in drawn if not is_transcript(each.source_uri)]
            if not drawn:
                raise InputError(
                    "These questions come from transcripts, and have no clips. Take the test blind."
                )
        given, spoiled = self.answers(exam.mode), self._spoiled(exam)
        answers = [(each, given.get((each.question_id, each.revision, 0))) for each in drawn]
        done = [(question, answer) for question, answer in answers if answer]
        left = [
            question for question, answer in answers if not answer and question.question_id not in spoiled
        ]
        return Progress(done, left, len(drawn) - len(done) - len(left))

    def note_asked(self, question: QuestionEntry, mode: Mode) -> None:
        """Whether or not they go on to answer it."""
        shown = [Shown.OPTIONS] * bool(question.options) + [Shown.PICTURE] * (mode is not Mode.BLIND)
        self.visits.add([each for what in shown for each in glimpses_of(self.snapshot, [question], what)])

    def _spoiled(self, exam: Exam) -> set[str]:
        """A clip spoils a blind test, and the options of multiple choice hold the keys of free response."""
        sighted, harmful = self.snapshot.kind.medium.modes[0], {Shown.KEY}
        answered: list[QuestionEntry] = []
        if exam.mode is Mode.BLIND:
            harmful.add(Shown.PICTURE)
            answered += self._answered(sighted)
        if exam.format is Format.FREE:
            harmful.add(Shown.OPTIONS)
            answered += [
                each for mode in (sighted, Mode.BLIND) for each in self._answered(mode) if each.options
            ]
        seen = [each for each in self.visits.glimpses if each.shown in harmful]
        seen += keys_reviewed(self.snapshot, self.decisions, self.name)
        return given_away(self.snapshot, self.paper, seen) | self.paper.told_by(
            {each.question_id for each in answered}
        )

    def _answered(self, mode: Mode) -> list[QuestionEntry]:
        return self.paper.named({key[0] for key in self.answers(mode)})


def _tells_keys(questions: Sequence[QuestionEntry], answers: Sequence[Answer]) -> bool:
    """ "All right" does, and so does "none right" where there is only one other diagnosis or option."""
    scores = {each.score for each in answers}
    are_pairs = all(each.turn or len(each.options) == 2 for each in questions)
    return all(each.options for each in questions) and (scores == {1} or (scores == {0} and are_pairs))
