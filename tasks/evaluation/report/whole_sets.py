"""The share of sets in which a run has every member right."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array, csgraph

from sonoforge.schemas.questions import SetScope
from sonoforge.schemas.record import grouped
from sonoforge.schemas.report import SetScore
from sonoforge.tasks.evaluation.report.intervals import mean_interval
from sonoforge.tasks.evaluation.report.score_matrix import Entrant, ScoreMatrix

_Members = list[int]
"""The places of one set's questions in the sheet."""


def by_scope(sheet: ScoreMatrix, entrant: Entrant) -> Iterator[SetScore]:
    found = grouped(_scored_sets(sheet, entrant), lambda members: sheet.questions[members[0]].set_scope)
    for scope in SetScope:
        if scope in found:
            yield _share(sheet, entrant, found[scope], scope=scope)


def by_size(sheet: ScoreMatrix, entrant: Entrant) -> Iterator[SetScore]:
    sets = _scored_sets(sheet, entrant)
    found = grouped(sets, len)
    for size in sorted(found):
        yield _share(sheet, entrant, found[size], size=size)
    if len(found) > 1:
        yield _share(sheet, entrant, sets)


def _scored_sets(sheet: ScoreMatrix, entrant: Entrant) -> list[_Members]:
    """Only those with a reply to every member. People are asked one member of a set, and so have none."""
    questions = sheet.questions
    scored = np.flatnonzero(~np.isnan(sheet.at_least[entrant])).tolist()
    return [
        members
        for set_id, members in grouped(scored, lambda place: questions[place].set_id).items()
        if set_id and len(members) == len(questions[members[0]].options)
    ]


def _share(
    sheet: ScoreMatrix,
    entrant: Entrant,
    sets: Sequence[_Members],
    scope: str | None = None,
    size: int | None = None,
) -> SetScore:
    right = np.array([sheet.at_least[entrant][each].all() for each in sets], float)
    # Sets that share a video, directly or through others, are one cluster.
    links = np.array([(sheet.videos[each[0]], video) for each in sets for video in sheet.videos[each]]).T
    videos = int(sheet.videos.max()) + 1
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(videos, videos))
    clusters = csgraph.connected_components(graph, directed=False)[1][
        [sheet.videos[each[0]] for each in sets]
    ]
    bounds = mean_interval(right, clusters, np.arange(len(sets)))
    return SetScore(
        run=entrant.label,
        scope=scope,
        size=size,
        sets=len(sets),
        questions=links.shape[1],
        videos=len(np.unique(links)),
        score=round(float(right.mean()), 6),
        low=round(bounds.low, 6) if bounds else None,
        high=round(bounds.high, 6) if bounds else None,
        chance=round(float(np.mean([len(each) ** -len(each) for each in sets])), 6),
    )
