"""Whether the trachea lies beside the midline."""

from collections import Counter

import numpy as np

from sonoforge.tasks.chest.inputs.region import Point
from sonoforge.tasks.chest.measures.figure import Caption, Figure, across
from sonoforge.tasks.chest.measures.measurement_steps import MeasurementSteps, Method
from sonoforge.tasks.chest.measures.midline import UPPER_SPINE, checked_midline
from sonoforge.tasks.chest.measures.trachea import TRACHEA, checked_trachea


def _measure(sheet: MeasurementSteps) -> None:
    trachea = checked_trachea(sheet).region
    midline = checked_midline(sheet, trachea.top, trachea.bottom)
    votes, lines, labels = [], [midline.line(trachea.top, trachea.bottom)], []
    for row in np.linspace(trachea.top, trachea.bottom - 1, 9).round().astype(int).tolist():
        (start, end), x = trachea.span(row), midline.x(row)
        votes.append("left" if start > x else "right" if end < x else "centred")
        lines.append(across(start, end, row))
        labels.append(Caption(Point(end, row), f"trachea {start} to {end}, midline {x:g}"))
    counts = Counter(votes)
    most = [vote for vote, count in counts.items() if count == max(counts.values())]
    sheet.deviation = " then ".join(vote for vote in most if vote != "centred") or "centred"
    sheet.note(
        "index", f"from top to bottom the trachea is {', '.join(votes)}, which makes it {sheet.deviation}"
    )
    sheet.explain(
        f"On nine rows from top to bottom, x is: {'; '.join(label.text for label in labels)}.",
        Figure(lines=lines, labels=labels),
    )
    sheet.decide(sheet.deviation != "centred", ("centred", "deviated"), f"most rows are {' or '.join(most)}")


METHOD = Method(_measure, (TRACHEA,), one_of=UPPER_SPINE)
