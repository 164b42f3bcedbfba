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
    docket = desk.docket
    snapshot = docket.snapshot
    verdicts = snapshot.counts("status", "reason").most_common()
    cells = snapshot.counts("category", "question_type", "status")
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
        funnel=snapshot.funnel.model_copy(update=dict(snapshot.funnel.cases or ())),
        unreviewed=len(docket.select(Selection(review="open"))),
        reasons=[(status, Reason(reason), count) for (status, reason), count in verdicts if reason],
        categories=snapshot.categories,
        types=sorted({kind for _, kind in drafted}),
        drafted=drafted,
        kept=Counter({cell[:2]: count for cell, count in cells.items() if cell[2] == Status.KEPT}),
    )
