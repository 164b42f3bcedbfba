"""ReXSonoVQA's score files as answers. Their scores are kept as they are: nothing is marked again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Answer, ErrorType, Mode, Outcome, Run
from sonoforge.schemas.tables import QuestionEntry, SourceEntry
from sonoforge.tasks.benchmarks.json_files import read_published
from sonoforge.tasks.benchmarks.rexsonovqa import RexQuestion, RexSegment
from sonoforge.tasks.evaluation.marking import unanswered
from sonoforge.warehouse.evals import folder_of
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.releases import Release

JUDGE = "published"
_PREFIX = "score_pred_"


class _Inference(BaseModel):
    raw_response: str | None = None
    success: bool = True
    error_message: str | None = None


class _Row(BaseModel):
    question: str
    answer: str
    time_start: float
    time_end: float
    eval_score: int = Field(ge=0, le=2)
    model_prediction: str | None = None
    inference_metadata: _Inference = _Inference()
    judge_explanation: str | None = None
    judge_error_type: str | None = None


@dataclass(frozen=True)
class PublishedScore:
    segment: RexSegment
    question: RexQuestion
    row: _Row


def read_scores(folders: Sequence[Path], segments: Sequence[RexSegment]) -> list[PublishedScore]:
    """Of kept questions, from the score files in these folders or in the folders just below them."""
    files = dict.fromkeys(file.resolve() for folder in folders for file in _files(folder))
    named = {_plain(segment.name): segment for segment in segments}
    found: dict[str, tuple[PublishedScore, str]] = {}
    for file in files:
        segment = named.get(_plain(file.stem.removeprefix(_PREFIX)))
        if segment is None:
            raise InputError(f"{file} belongs to no segment of the benchmark. Remove it, or rename it.")
        for number, row in enumerate(read_published(file, list[_Row]), 1):
            place = f"{file} item {number}"
            question = _match(place, row, segment)
            if question.published.keep:
                score = PublishedScore(segment, question, row)
                if (other := found.setdefault(question.question_id, (score, place))[1]) != place:
                    raise InputError(f"{place} scores the same question as {other}. Name one model's folder.")
    return [score for score, _ in found.values()]


def store_scores(root: Path, release: Release, model: str, scores: Sequence[PublishedScore]) -> None:
    sources, questions = read_rows(release.audit / "sources.parquet", SourceEntry), release.questions()
    titles = {source.source_id: source.title for source in sources}
    twins: defaultdict[object, list[QuestionEntry]] = defaultdict(list)
    for each in questions:
        twins[titles[each.source_id], each.question, each.options, each.answer].append(each)
    answers = []
    for score in scores:
        asked, start_s = score.question, score.segment.published.start_time + score.row.time_start
        fitting = twins[score.segment.name, asked.stem, asked.options, asked.answer]
        answers.append(_answer(min(fitting, key=lambda each: abs(each.start_s - start_s)), score.row))
    folder_of(root, Run(model=model, mode=Mode.VIDEO, origin=release.manifest.origin)).update(answers)


def _files(folder: Path) -> list[Path]:
    if files := sorted([*folder.glob(f"{_PREFIX}*.json"), *folder.glob(f"[!.]*/{_PREFIX}*.json")]):
        return files
    raise InputError(f"{folder} holds no {_PREFIX}*.json file. Name the folder of one model's scores.")


def _plain(name: str) -> str:
    return "".join(name.split()).removesuffix("_CC")


def _match(place: str, row: _Row, segment: RexSegment) -> RexQuestion:
    """A score belongs to the very wording, order of options, key and clip that was scored."""
    for question in segment.questions:
        given = question.published
        if (row.question.split(), row.answer.split(), row.time_start, row.time_end) == (
            given.question.split(),
            given.answer.split(),
            given.time_start,
            given.time_end,
        ):
            if question.options and row.eval_score > 1:
                raise InputError(f"{place}: multiple choice cannot score {row.eval_score}. Correct it.")
            return question
    raise InputError(
        f"{place} is not among the benchmark's questions, with its options in that order. "
        "Import the version of the benchmark that was scored."
    )


def _answer(question: QuestionEntry, row: _Row) -> Answer:
    inference, letter = row.inference_metadata, (row.model_prediction or "").strip().upper()
    fields: dict[str, object] = {
        "status": Outcome.OK,
        "score": row.eval_score,
        "reply": (inference.raw_response or row.model_prediction or "").encode(errors="replace").decode(),
    }
    if not inference.success:
        # The published mean counts a failed call as 0, and so it stays.
        fields |= {"status": Outcome.ERROR, "detail": inference.error_message or ""}
    elif not question.options:
        kind = ErrorType(row.judge_error_type) if row.judge_error_type in list(ErrorType) else None
        fields |= {"error_type": kind, "judge": JUDGE, "detail": row.judge_explanation or ""}
    elif letter in list(ascii_uppercase[: len(question.options)]):
        fields["chosen_index"] = ascii_uppercase.index(letter)
    else:
        fields["status"] = Outcome.UNPARSED
    return unanswered(question, 0, "").model_copy(update=fields)
