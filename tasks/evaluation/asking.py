"""Puts a release's questions to a model, and stores each answer as it comes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase

from sonoforge.schemas.calls import Media, ModelFaultError, Role
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Answer, Mode, Outcome, Run
from sonoforge.schemas.settings import ModelSettings
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.marking import read_reply, rotated, setup_of, unanswered
from sonoforge.tasks.evaluation.showing import pictures_for, video_for
from sonoforge.tasks.evaluation.stills import ALONE, NoPictureError, still_of
from sonoforge.tasks.evaluation.tested_model import TestedModel
from sonoforge.tasks.models.calls import ollama
from sonoforge.tasks.models.calls.media import VIDEO_TERMS
from sonoforge.tasks.models.calls.provider_errors import TransportError
from sonoforge.tasks.models.calls.transport import provider_of, require_sight
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.warehouse.clips import clip_of
from sonoforge.warehouse.evals import folder_of
from sonoforge.warehouse.releases import Release

DEFAULT_FRAMES = 8
DEFAULT_FPS = 4
"""A clip of 2 s then gives as many frames as other models are shown."""


@dataclass(frozen=True)
class _Item:
    clip: Path | None
    question: QuestionEntry
    rotation: int


def best_mode(model: ModelSettings) -> Mode:
    return Mode.VIDEO if _provider(model) in VIDEO_TERMS else Mode.FRAMES


def require_pictures(model: ModelSettings, mode: Mode) -> None:
    _provider(model)
    require_sight(model, video=mode is Mode.VIDEO)


def frame_rate(model: ModelSettings, mode: Mode, fps: float | None) -> float | None:
    """What the provider is told. None where it takes no rate."""
    terms = VIDEO_TERMS.get(_provider(model)) if mode is Mode.VIDEO else None
    most = terms.max_fps if terms else None
    if fps is not None and not (most and 0 < fps <= most):
        known = (f"{each.max_fps:g} for {name}/" for name, each in VIDEO_TERMS.items() if each.max_fps)
        raise InputError(f"--fps goes with the mode video, and takes up to {' and '.join(known)} models.")
    return float(fps or DEFAULT_FPS) if most else None


def open_run(
    kit: Toolkit,
    release: Release,
    model: ModelSettings,
    mode: Mode,
    frames: int | None = None,
    fps: float | None = None,
) -> TestedModel:
    is_ollama = model.name.partition("/")[0] in ollama.PROVIDERS
    run = Run(
        model=model.public_name,
        mode=mode,
        origin="eval",
        frames=frames or DEFAULT_FRAMES if mode in (Mode.FRAMES, Mode.SHUFFLED) else None,
        fps=frame_rate(model, mode, fps),
        context=ollama.context_arguments(model)["num_ctx"] if is_ollama else None,
        options=model.options,
        setup=setup_of(kit, Role.SUBJECT, model, release.manifest.kind.eval_prompt),
    )
    return TestedModel(kit, model, folder_of(kit.project.root, run))


def sample(questions: Sequence[QuestionEntry], limit: int, seed: int) -> list[QuestionEntry]:
    """Sets stay whole, so it may hold a few more. A larger sample holds every smaller one."""
    units: dict[str, list[QuestionEntry]] = {}
    for question in questions:
        units.setdefault(question.set_id or question.question_id, []).append(question)
    chosen: list[QuestionEntry] = []
    for name in sorted(units, key=lambda name: random.Random(f"{seed} {name}").random()):
        if len(chosen) < limit:
            chosen += units[name]
    return chosen


def ask_questions(
    subject: TestedModel, release: Release, questions: Sequence[QuestionEntry], rotations: bool
) -> int:
    """Asks what has no answer yet, and gives the number of questions that needed no asking."""
    kit, model, folder = subject.kit, subject.model, subject.folder
    stored, mode = folder.answers_to(questions), folder.run.mode
    template = release.manifest.kind.eval_prompt

    def file_of(question: QuestionEntry) -> Path | None:
        if mode is Mode.IMAGE:
            return release.folder / (question.file_name or "")
        return None if mode is Mode.BLIND else clip_of(kit.project.root, release, question)

    due = [
        _Item(file_of(question), question, turn)
        for question in questions
        for turn in range(len(question.options) if rotations and question.options else 1)
        if not (answer := stored.get((question.question_id, question.revision, turn)))
        or subject.is_due(answer)
    ]
    if due and mode is not Mode.BLIND:
        require_pictures(model, mode)
        if mode is not Mode.IMAGE and not any(
            clip_of(kit.project.root, release, question) for question in questions
        ):
            raise InputError(
                f"Release {release.name} has no clips here. Make them with `sonoforge materialize "
                f"{release.name}`, or use --mode blind."
            )

    def ask_about_clip(items: list[_Item]) -> None:
        media, fault = _media(folder.run, model, items[0])
        for item in items:
            answer = (
                unanswered(item.question, item.rotation, fault)
                if fault
                else _ask(subject, template, item, media)
            )
            earlier = stored.get(answer.key)
            if not (earlier and answer.status is Outcome.ERROR and earlier.detail == answer.detail):
                folder.add([answer])

    # Questions on one clip go together: it is decoded once, and a server can reuse its work on it.
    def clip(item: _Item) -> str:
        return str(item.clip or item.question.question_id)

    batches = [list(items) for _, items in groupby(sorted(due, key=clip), clip)]
    kit.gateway.map(
        ask_about_clip, batches, {Mode.BLIND: "questions", Mode.IMAGE: "images"}.get(mode, "clips")
    )
    return len(questions) - len({item.question.question_id for item in due})


def _provider(model: ModelSettings) -> str:
    try:
        return provider_of(model)
    except TransportError as error:
        raise InputError(f'--model "{model.name}": {error}.') from error


def _media(run: Run, model: ModelSettings, item: _Item) -> tuple[tuple[Media, ...], str]:
    """What is shown, or else why nothing can be."""
    clip = item.clip
    if run.mode is Mode.BLIND:
        return (), ""
    if clip is None:
        return (), "Its clip is missing. `sonoforge materialize` remakes it."
    try:
        if run.mode is Mode.IMAGE:
            return (still_of(clip, ALONE, has_box=item.question.box is not None),), ""
        if run.mode is Mode.VIDEO:
            video = video_for(clip, VIDEO_TERMS[provider_of(model)])
            return (video.model_copy(update={"fps": run.fps}),), ""
        return pictures_for(clip, run.mode, run.frames or 1), ""
    except (SourceError, NoPictureError) as error:
        return (), str(error)


def _ask(subject: TestedModel, template: str, item: _Item, media: tuple[Media, ...]) -> Answer:
    question, rotation = item.question, item.rotation
    # Shuffled frames are announced like ordered ones, so that only their order differs.
    shown = "nothing" if not media else "video" if media[0].is_video else "frames" if media[1:] else "frame"
    options = list(zip(ascii_uppercase, rotated(question.options, rotation), strict=False))
    prompt = subject.kit.prompt(template, shown=shown, stem=question.question, options=options).showing(media)
    try:
        reply = subject.reply_to(prompt)
    except ModelFaultError as error:
        return unanswered(question, rotation, str(error), error.call_id)
    about = {"rotation": rotation, "call_id": reply.call_id, "sent": reply.sent, "detail": reply.detail}
    return read_reply(question, reply.text, reply.declined, reply.is_cut_off, **about)
