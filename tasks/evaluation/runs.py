"""One evaluation from start to end: answers, the judge's marks, and what came of it."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sonoforge.schemas.batches import Awaiting
from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.evals import READER, Answer, Mode, Outcome, Run
from sonoforge.schemas.names import name_key
from sonoforge.schemas.report import EvalResult
from sonoforge.schemas.settings import ModelSettings
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.asking import ask_questions, open_run
from sonoforge.tasks.evaluation.choice_judge import ChoiceJudge
from sonoforge.tasks.evaluation.marking import judge_replies, read_reply
from sonoforge.tasks.evaluation.predictions import read_predictions
from sonoforge.tasks.evaluation.report.caveats import caveats, conflicts
from sonoforge.tasks.evaluation.report.score_matrix import entrants_of
from sonoforge.tasks.evaluation.report.sections import brief_section, sheets_of
from sonoforge.tasks.models.batches.request_files import write_requests
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.warehouse.evals import RunFolder, folder_of, people_runs
from sonoforge.warehouse.releases import Release
from sonoforge.warehouse.replies.scoring import shown_order, with_choice

logger = logging.getLogger(__name__)


def run_model(
    kit: Toolkit,
    release: Release,
    questions: Sequence[QuestionEntry],
    model: ModelSettings,
    mode: Mode,
    frames: int | None,
    fps: float | None,
    rotations: bool,
    judge: bool,
) -> EvalResult:
    subject = open_run(kit, release, model, mode, frames, fps)
    judged = judge and any(not question.options for question in questions)
    # Said first, while there is time to choose another judge.
    for conflict in conflicts(release, model.public_name, [kit.settings.models.judge.name] * judged):
        logger.warning("%s", conflict)
    reused = ask_questions(subject, release, questions, rotations)
    return _finish(kit, subject.folder.reopened(), release, questions, judge, reused, [], rotations)


def score_file(
    kit: Toolkit,
    release: Release,
    questions: Sequence[QuestionEntry],
    model: ModelSettings,
    mode: Mode,
    path: Path,
    judge: bool,
) -> EvalResult:
    read = read_predictions(path, release)
    wanted = {question.question_id for question in questions}
    answers = [
        read_reply(each.question, each.reply, is_cut_off=each.is_cut_off, order=each.order)
        for each in read.predictions
        if each.question.question_id in wanted
    ]
    if not answers:
        raise InputError(f"{path.name} answers no question of that split and format. Leave out the flags.")
    run = Run(model=model.public_name, mode=mode, origin="predictions", options=model.options)
    folder = folder_of(kit.project.root, run)
    reused, replaced = folder.update(answers)
    notes = read.notes + [f"{replaced} of them replace earlier answers of {run.model}."] * (replaced > 0)
    return _finish(kit, folder, release, questions, judge, reused, notes)


def mark_person(
    kit: Toolkit, release: Release, questions: Sequence[QuestionEntry], name: str, mode: Mode
) -> EvalResult:
    """Has the judge mark what a person wrote in the review app."""
    people = people_runs(kit.project.root)
    own = [each for each in people if name_key(each.run.model) == name_key(name)]
    folder = next((each for each in own if each.run.mode is mode), None)
    stored = folder.answers() if folder else {}
    answered = [each for each in questions if (each.question_id, each.revision, 0) in stored]
    if folder is None or not answered:
        others = did_you_mean(name, {each.run.model for each in people if each not in own})
        raise InputError(
            f'"{name}" has answered none of these questions in the mode {mode}. '
            f"People take the test in `sonoforge review`. {others}".strip()
        )
    return _finish(kit, folder, release, answered, True, len(answered), [])


def _finish(
    kit: Toolkit,
    folder: RunFolder,
    release: Release,
    questions: Sequence[QuestionEntry],
    judge: bool,
    reused: int,
    notes: list[str],
    rotations: bool = False,
) -> EvalResult:
    stored = folder.answers_to(questions)
    answered: list[tuple[QuestionEntry, Answer]] = [
        (question, answer)
        for question in questions
        for turn in range(len(question.options) if rotations and question.options else 1)
        if (answer := stored.get((question.question_id, question.revision, turn)))
    ]
    faults = [answer.detail for _, answer in answered if answer.status is Outcome.ERROR]
    awaiting = None
    if judge:
        faults += judge_replies(kit, folder, answered)
        reader = _read_choices(kit, folder, answered)
        faults += reader.faults
        notes += dict.fromkeys(reader.notes)
        awaiting = waiting_batch(kit, folder)
    notes += [f"{count} got no score: {fault}" for fault, count in Counter(faults).most_common(3)]
    entrants = entrants_of([folder], questions)
    sections = tuple(brief_section(release, sheet) for sheet in sheets_of(questions, entrants))
    return EvalResult(
        release=release.name,
        run=folder.name,
        model=folder.run.model,
        mode=folder.run.mode,
        questions=len(questions),
        reused=reused,
        model_calls=kit.gateway.new_calls,
        dollars=kit.gateway.meter.cost().dollars,
        pending=len(faults),
        notes=(*notes, *caveats(release, questions, entrants, sections)),
        sections=sections,
        awaiting=awaiting,
    )


def waiting_batch(kit: Toolkit, folder: RunFolder) -> Awaiting | None:
    """Writes the requests to a judge that is a batch model."""
    if not kit.settings.models.judge.is_batch:
        return None
    with kit.project.writing():
        return write_requests(kit.project, kit.gateway.batches.waiting.values(), f"eval {folder.name}")


def _read_choices(
    kit: Toolkit, folder: RunFolder, answered: list[tuple[QuestionEntry, Answer]]
) -> ChoiceJudge:
    """Has the judge read what code could not, and what another judge has read."""
    judge = ChoiceJudge(kit)

    def read(pair: tuple[QuestionEntry, Answer]) -> None:
        question, answer = pair
        options = [question.options[index] for index in shown_order(question, answer)]
        if reading := judge.read(question, options, answer.reply or ""):
            marks = {**judge.signature, "detail": reading.detail, "reader": READER}
            folder.add(
                [with_choice(question, answer, reading.status, reading.chosen).model_copy(update=marks)]
            )

    judge.read_all(read, [pair for pair in answered if pair[0].options and judge.has_to_read(pair[1])])
    return judge
