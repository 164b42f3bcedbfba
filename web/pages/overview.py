"""From videos or images to kept questions, at a glance."""

from collections import Counter

from fastapi import APIRouter, Request
from fastapi.responses import Response

from sonoforge.schemas.questions import Reason, Status
from sonoforge.tasks.reviewing.attention import name_of
from sonoforge.warehouse.selection import Selection
from sonoforge.web.desk import AtDesk
from sonoforge.web.rendering import page

routes = APIRouter()


@routes.get("/")
def overview(request: Request, desk: AtDesk) -> Response:
    verdicts = desk.verdicts
    docket, snapshot = verdicts.docket, verdicts.docket.snapshot
    reasons = verdicts.counts("status", "reason").most_common()
    cells = verdicts.counts("category", "question_type", "status")
    drafted: Counter[tuple[str, str]] = Counter()
    for (category, kind, _), count in cells.items():
        drafted[category, kind] += count
    return page(
        request,
        "overview",
        snapshot=snapshot,
        docket=docket,
        unplaced=list(map(name_of, docket.decisions.unplaced)),
        idle_edits=list(map(name_of, docket.idle_edits)),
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
