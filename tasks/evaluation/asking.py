"""Puts a release's questions to a model, and stores each answer as it comes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase

from sonoforge.schemas.calls import Media, ModelCall, ModelFaultError, ModelRefusalError, Prompt, Role
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Answer, Mode, Outcome, Run
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.settings import ModelSettings
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.marking import read_reply, rotated, setup_of, unanswered
from sonoforge.tasks.evaluation.showing import pictures_for, video_for
from sonoforge.tasks.evaluation.stills import ALONE, NoPictureError, still_of
from sonoforge.tasks.llm.media import VIDEO_TERMS
from sonoforge.tasks.llm.transport import TransportError, provider_of, require_sight
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.warehouse.clips import clip_of
from sonoforge.warehouse.evals import RunFolder, folder_of
from sonoforge.warehouse.releases import Release

DEFAULT_FRAMES = 8
_PROMPTS = {Kind.VIDEO: "eval_question", Kind.FETAL: "eval_image", Kind.CHEST: "eval_turn"}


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


def open_run(
    kit: Toolkit, release: Release, model: ModelSettings, mode: Mode, frames: int | None
) -> RunFolder:
    run = Run(
        model=model.public_name,
        mode=mode,
        origin="eval",
        frames=frames or DEFAULT_FRAMES if mode in (Mode.FRAMES, Mode.SHUFFLED) else None,
        options=model.options,
        setup=setup_of(kit, Role.SUBJECT, model, _PROMPTS[release.manifest.kind]),
    )
    return folder_of(kit.project.root, run)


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
    kit: Toolkit,
    folder: RunFolder,
    model: ModelSettings,
    release: Release,
    questions: Sequence[QuestionEntry],
    rotations: bool,
) -> int:
    """Asks what has no answer yet, and gives the number of questions that needed no asking."""
    stored, mode = folder.answers(), folder.run.mode
    again = (Outcome.ERROR, Outcome.REFUSED) if kit.project.retry_failed else (Outcome.ERROR,)
    template = _PROMPTS[release.manifest.kind]

    def file_of(question: QuestionEntry) -> Path | None:
        if mode is Mode.IMAGE:
            return release.folder / (question.file_name or "")
        return None if mode is Mode.BLIND else clip_of(kit.project.root, release, question)

    due = [
        _Item(file_of(question), question, turn)
        for question in questions
        for turn in range(len(question.options) if rotations and question.options else 1)
        if not (answer := stored.get((question.question_id, question.revision, turn)))
        or answer.status in again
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
                unanswered(item.question, item.rotation, fault) if fault else _ask(kit, template, item, media)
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


def reply_to(kit: Toolkit, prompt: Prompt) -> tuple[str, bool, str | None]:
    """The reply, whether the model declined, and the call's id. Raises ModelFaultError."""
    try:
        call = kit.gateway.say(Role.SUBJECT, prompt)
    except ModelRefusalError as error:
        refusal = kit.project.store.get("calls", error.call_id or "", ModelCall)
        # A local model that stays silent has not declined, though it is not asked again either.
        is_silent = bool(refusal and refusal.error and refusal.error.startswith("the reply"))
        return (refusal and refusal.reply) or "", not is_silent, error.call_id
    return call.reply or "", False, call.call_id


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
            return (video_for(clip, VIDEO_TERMS[provider_of(model)]),), ""
        return pictures_for(clip, run.mode, run.frames or 1), ""
    except (SourceError, NoPictureError) as error:
        return (), str(error)


def _ask(kit: Toolkit, template: str, item: _Item, media: tuple[Media, ...]) -> Answer:
    question, rotation = item.question, item.rotation
    # Shuffled frames are announced like ordered ones, so that only their order differs.
    shown = "nothing" if not media else "video" if media[0].is_video else "frames" if media[1:] else "frame"
    options = list(zip(ascii_uppercase, rotated(question.options, rotation), strict=False))
    prompt = kit.prompt(template, shown=shown, stem=question.question, options=options).showing(media)
    try:
        reply, declined, call_id = reply_to(kit, prompt)
    except ModelFaultError as error:
        return unanswered(question, rotation, str(error), error.call_id)
    return read_reply(question, reply, rotation, declined, call_id)
