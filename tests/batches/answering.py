"""Answers batch files as a provider would, with the scripted model's replies."""

import json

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
