"""A model's prompt and reply."""

import re

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response
from pydantic import TypeAdapter

from sonoforge.schemas.calls import Message, ModelCall
from sonoforge.web.app_state import WithState
from sonoforge.web.rendering import page

routes = APIRouter()


@routes.get("/calls/{call_id}")
def call(request: Request, app_state: WithState, call_id: str) -> Response:
    is_id = re.fullmatch(r"[0-9a-f]{32}(-[0-9a-f]{8})?", call_id)
    if not is_id or not (found := app_state.project.store.get("calls", call_id, ModelCall)):
        raise HTTPException(
            404, "This project's store/ does not hold that call. It may have been built elsewhere."
        )
    return page(request, "call", call=found, messages=TypeAdapter(list[Message]).validate_json(found.request))
