"""Answers batch files as a provider would, with the scripted model's replies."""

import json

from sonoforge import api
from sonoforge.schemas.calls import Message, NoAnswerError, Prompt, Role
from sonoforge.tasks.models.batches.request_files import write_requests
from sonoforge.tasks.models.calls.replies import Reply
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.warehouse.project import Project
from tests.projects import configure
from tests.scripted_model import Finish

ROLES = ("events", "writer", "blind", "judge")


def use_batches(project, model="batch/openai/gpt-5.5", **sections):
    configure(project, models=dict.fromkeys(ROLES, model), **sections)


def read_lines(*files):
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def reply(request, text, reason="stop", **message):
    body = {
        "id": "chatcmpl-1",
        "model": f"{request['body']['model']}-2026",
        "choices": [{"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }
    response = {"status_code": 200, "request_id": "req_1", "body": body}
    return {"id": "batch_req_1", "custom_id": request["custom_id"], "response": response, "error": None}


def failure(request, message="The server had an error", status=500, code=None):
    response = {"status_code": status, "body": {"error": {"message": message, "code": code}}}
    return {"id": "batch_req_2", "custom_id": request["custom_id"], "response": response, "error": None}


def scripted(model, request):
    answer = model.answer(request["body"], "")
    if isinstance(answer, Finish):
        return reply(request, answer.text, answer.reason)
    return reply(request, answer if isinstance(answer, str) else json.dumps(answer))


class Word(Reply):
    word: str


def word(request, text="fine"):
    return reply(request, json.dumps({"word": text}))


def ask(project, *texts, retry_failed=False, media=()):
    """A run that asks the writer for a word about each text. Gives the words or errors, and what waits."""
    outcomes = []
    with open_toolkit(Project.open(project, retry_failed)) as kit:
        for text in texts:
            prompt = Prompt(name="word", messages=(Message(role="user", content=text, media=media),))
            try:
                outcomes.append(kit.gateway.ask(Role.WRITER, prompt, Word).value.word)
            except NoAnswerError as error:
                outcomes.append(type(error))
        return outcomes, write_requests(kit.project, kit.gateway.batches.waiting.values(), "build")


def written(project, *texts, **options):
    """The lines that such a run leaves to be answered, in the order of the texts."""
    _, awaiting = ask(project, *texts, **options)
    lines = read_lines(*(project / file for file in awaiting.files))
    return sorted(lines, key=lambda line: str(line["body"]["messages"][1]["content"]))


def take(project, *lines):
    return api.batch_import(project, write_lines(project.parent / "replies.jsonl", lines))


def statuses(project):
    return sorted(row["status"] for row in api.sql(project, "SELECT status FROM model_calls"))
