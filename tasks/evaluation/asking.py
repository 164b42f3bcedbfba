"""Puts a release's questions to a model, and stores each answer as it comes."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase

from sonoforge.schemas.calls import Media, ModelFaultError
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Answer, Mode, Outcome
from sonoforge.schemas.record import grouped
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.marking import read_reply, unanswered
from sonoforge.tasks.evaluation.media import ALONE, NoPictureError, pictures_for, still_of, video_for
from sonoforge.tasks.evaluation.tested_model import TestedModel
from sonoforge.tasks.models.calls.media import VIDEO_TERMS
from sonoforge.tasks.models.calls.transport import provider_of
from sonoforge.warehouse.clips import clip_of


def sample(questions: Sequence[QuestionEntry], limit: int, seed: int) -> list[QuestionEntry]:
    """At least `limit` random questions, in whole sets. A larger sample holds every smaller one."""
    sets = grouped(questions, lambda question: question.set_id or question.question_id)
    chosen: list[QuestionEntry] = []
    for name in sorted(sets, key=lambda name: random.Random(f"{seed} {name}").random()):
        if len(chosen) < limit:
            chosen += sets[name]
    return chosen


def in_rotations(questions: Sequence[QuestionEntry], rotations: bool) -> Iterator[tuple[QuestionEntry, int]]:
    """Each question with each rotation of its options that is to be answered."""
    for question in questions:
        for rotation in range(len(question.options) if rotations and question.options else 1):
            yield question, rotation


def ask_questions(tested: TestedModel, questions: Sequence[QuestionEntry], rotations: bool) -> int:
    """Asks what has no answer yet, and gives the number of questions that needed no asking."""
    stored = tested.folder.answers_to(questions)
    due = [
        (question, rotation)
        for question, rotation in in_rotations(questions, rotations)
        if not (answer := stored.get((question.question_id, question.revision, rotation)))
        or tested.is_due(answer)
    ]
    if due and tested.mode is not Mode.BLIND:
        tested.require_sight()
        if not any(_file_of(tested, question) for question in questions):
            name = tested.release.name
            raise InputError(
                f"Release {name} has no clips here. Make them with `sonoforge materialize {name}`, "
                "or use --mode blind."
            )

    def ask_about_one_file(batch: list[tuple[QuestionEntry, int]]) -> None:
        media, fault = _media(tested, batch[0][0])
        for question, rotation in batch:
            answer = (
                unanswered(question, rotation, fault) if fault else _ask(tested, question, rotation, media)
            )
            earlier = stored.get(answer.key)
            if not (earlier and answer.status is Outcome.ERROR and earlier.detail == answer.detail):
                tested.folder.add([answer])

    # Questions on one clip go together: it is decoded once, and a server can reuse its work on it.
    batches = grouped(due, lambda pair: str(_file_of(tested, pair[0]) or pair[0].question_id))
    label = {Mode.BLIND: "questions", Mode.IMAGE: "images"}.get(tested.mode, "clips")
    tested.kit.gateway.map(ask_about_one_file, [batches[name] for name in sorted(batches)], label)
    return len(questions) - len({question.question_id for question, _ in due})


def _file_of(tested: TestedModel, question: QuestionEntry) -> Path | None:
    if tested.mode is Mode.IMAGE:
        return tested.release.folder / (question.file_name or "")
    return None if tested.mode is Mode.BLIND else clip_of(tested.kit.project.root, tested.release, question)


def _media(tested: TestedModel, question: QuestionEntry) -> tuple[tuple[Media, ...], str]:
    """What is shown with the question, or else why nothing can be."""
    run, file = tested.folder.run, _file_of(tested, question)
    if run.mode is Mode.BLIND:
        return (), ""
    if file is None:
        return (), "Its clip is missing. `sonoforge materialize` remakes it."
    try:
        if run.mode is Mode.IMAGE:
            return (still_of(file, ALONE, has_box=question.box is not None),), ""
        if run.mode is Mode.VIDEO:
            video = video_for(file, VIDEO_TERMS[provider_of(tested.settings)])
            return (video.model_copy(update={"fps": run.fps}),), ""
        return pictures_for(file, run.mode, run.frames or 1, question.reversed), ""
    except (SourceError, NoPictureError) as error:
        return (), str(error)


def _ask(tested: TestedModel, question: QuestionEntry, rotation: int, media: tuple[Media, ...]) -> Answer:
    # Shuffled frames are announced like ordered ones, so that only their order differs.
    shown = "nothing" if not media else "video" if media[0].is_video else "frames" if media[1:] else "frame"
    rotated = question.options[rotation:] + question.options[:rotation]
    options = list(zip(ascii_uppercase, rotated, strict=False))
    template = tested.release.manifest.kind.eval_prompt
    prompt = tested.kit.prompt(template, shown=shown, stem=question.question, options=options)
    try:
        reply = tested.reply_to(prompt.showing(media))
    except ModelFaultError as error:
        return unanswered(question, rotation, str(error), error.call_id)
    about = {"rotation": rotation, "call_id": reply.call_id, "sent": reply.sent, "detail": reply.detail}
    return read_reply(question, reply.text, reply.declined, reply.is_cut_off, **about)
