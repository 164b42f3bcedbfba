"""From a reply to a score: what code reads, and the judge's marks for free response."""

from datetime import UTC, datetime

from sonoforge.schemas.calls import AwaitingBatchError, NoAnswerError, Role
from sonoforge.schemas.evals import READER, Answer, ErrorType, Outcome
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import ModelSettings
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.models.calls.replies import reads_as_refusal
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.models.weights.chat_models import on_disk
from sonoforge.warehouse.evals import RunFolder
from sonoforge.warehouse.replies.scoring import read, with_choice
from sonoforge.warehouse.replies.thinking import without_thinking

_JUDGE_PROMPT = "eval_judge"
# What fits a local judge's context with room to spare. The question asks for three sentences.
_LONGEST_JUDGED = 6000
_FAILURES = {
    (True, True): ErrorType.NONE,
    (True, False): ErrorType.WRONG_CONCLUSION,
    (False, True): ErrorType.WRONG_VISUAL_EVIDENCE,
    (False, False): ErrorType.BOTH_FAIL,
}


def rotated(options: tuple[str, ...], rotation: int) -> tuple[str, ...]:
    return options[rotation:] + options[:rotation]


def unanswered(question: QuestionEntry, rotation: int, detail: str, call_id: str | None = None) -> Answer:
    return Answer(
        question_id=question.question_id,
        revision=question.revision,
        rotation=rotation,
        status=Outcome.ERROR,
        detail=detail,
        call_id=call_id,
        reader=READER,
        created_at=datetime.now(UTC).replace(microsecond=0),
    )


def read_reply(
    question: QuestionEntry, reply: str, declined: bool = False, is_cut_off: bool = False, **fields: object
) -> Answer:
    """`declined` if the provider or the gateway took it for a refusal. `fields` are those of the answer."""
    reply = reply.encode(errors="replace").decode()
    answer = unanswered(question, 0, "").model_copy(update={"reply": reply, **fields})
    if is_cut_off:
        return with_choice(question, answer, Outcome.CUT_OFF)
    return read(question, answer, declined or reads_as_refusal(reply))


def setup_of(kit: Toolkit, role: Role, model: ModelSettings, prompt: str) -> str:
    """A hash of what decides a model's replies, besides its name and the question."""
    path = on_disk(model.name, kit.project.root) if model.is_local else None
    weights = kit.project.store.weights(path) if path else []
    asked = kit.prompts.text(prompt), kit.project.field
    home = kit.gateway.addresses.home(role, model)
    return digest(model.public_name, home, model.options, weights, asked, length=8)


def judge_signature(kit: Toolkit, prompt: str) -> dict[str, str]:
    """The fields by which an answer names its judge."""
    judge = kit.settings.models.judge
    return {"judge": judge.public_name, "judge_setup": setup_of(kit, Role.JUDGE, judge, prompt)}


def judge_replies(kit: Toolkit, folder: RunFolder, replies: list[tuple[QuestionEntry, Answer]]) -> list[str]:
    """Marks the free responses that this judge has not. Gives the error of each that it failed on."""
    signature = judge_signature(kit, _JUDGE_PROMPT)

    def mark(pair: tuple[QuestionEntry, Answer]) -> str | None:
        question, answer = pair
        try:
            verdict = _verdict(kit, question, answer.reply or "") | signature
        except AwaitingBatchError:
            return "The judge's marks wait for a batch."
        except NoAnswerError as error:
            return f"The judge {error}"
        folder.add([answer.model_copy(update=verdict)])
        return None

    due = [
        (question, answer)
        for question, answer in replies
        if not question.options
        and answer.status in (Outcome.OK, Outcome.UNJUDGED)
        and answer.judge_setup != signature["judge_setup"]
    ]
    return [fault for fault in kit.gateway.map(mark, due, "judge") if fault]


def _verdict(kit: Toolkit, question: QuestionEntry, reply: str) -> dict[str, object]:
    """Each part is asked for apart, so that one verdict does not colour the other."""
    values = {"stem": question.question, "key": question.answer, "evidence": question.evidence}
    values["reply"] = without_thinking(reply)[:_LONGEST_JUDGED]
    evidence, conclusion = kit.gateway.together(
        Role.JUDGE,
        lambda prompt: kit.gateway.choose(Role.JUDGE, prompt, ("yes", "no")),
        [kit.prompt(_JUDGE_PROMPT, part=part, **values) for part in ("evidence", "conclusion")],
    )
    earned = evidence.label == "yes", conclusion.label == "yes"
    return {
        "status": Outcome.OK,
        "reader": READER,
        "score": sum(earned),
        "error_type": _FAILURES[earned],
        "detail": f"Visual evidence: {evidence}\nConclusion: {conclusion}",
    }
