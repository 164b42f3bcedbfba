"""From videos or images to kept questions, at a glance."""

from collections import Counter

from fastapi import APIRouter, Request
from fastapi.responses import Response

from sonoforge.schemas.questions import Reason, Status
from sonoforge.tasks.core.decisions.outdated import name_of
from sonoforge.warehouse.selection import Selection
from sonoforge.web.app_state import WithState
from sonoforge.web.rendering import page

routes = APIRouter()


@routes.get("/")
def overview(request: Request, app_state: WithState) -> Response:
    verdicts = app_state.verdicts
    review_status, snapshot = verdicts.review_status, verdicts.review_status.snapshot
    reasons = verdicts.counts("status", "reason").most_common()
    cells = verdicts.counts("category", "question_type", "status")
    drafted: Counter[tuple[str, str]] = Counter()
    for (category, kind, _), count in cells.items():
        drafted[category, kind] += count
    return page(
        request,
        "overview",
        snapshot=snapshot,
        review_status=review_status,
        unplaced=list(map(name_of, review_status.decisions.unplaced)),
        idle_edits=list(map(name_of, review_status.idle_edits)),
        funnel=snapshot.funnel,
        statuses=Counter({status: count for (status,), count in verdicts.counts("status").items()}),
        kept_in_sets=len(verdicts.select(Selection(status=Status.KEPT, group="sets"))),
        unreviewed=len(verdicts.select(Selection(review="open"))),
        reasons=[(status, Reason(reason), count) for (status, reason), count in reasons if reason],
        categories=snapshot.categories,
        types=sorted({kind for _, kind in drafted}),
        drafted=drafted,
        kept=Counter({cell[:2]: count for cell, count in cells.items() if cell[2] == Status.KEPT}),
    )
