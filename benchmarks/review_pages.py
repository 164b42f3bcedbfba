"""Times the review app's pages on a large project: a small scripted one, multiplied.

./run bench review_pages [QUESTIONS]
"""

import gc
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.multiplying import multiply, renamed
from sonoforge import api
from sonoforge.schemas.reviews import Review
from tests.commands.review.serving import served
from tests.operations.lab import make_lessons, new_lab, questions
from tests.scripted_model import ScriptedModel

DECISIONS = 2000
LIMIT_MS = 300


def add_decisions(root, originals):
    lines = (
        Review(
            review_id=str(number),
            created_at=datetime.now(UTC),
            reviewer="Earlier",
            action="accept",
            question_id=renamed(question.question_id, 100 + number // len(originals)),
            revision=question.revision,
            basis="",
        ).model_dump_json()
        for number, question in zip(range(DECISIONS), originals * DECISIONS, strict=False)
    )
    (root / "reviews").mkdir()
    (root / "reviews/earlier.jsonl").write_text("\n".join(lines))


def timed(label, request):
    took_ms = []
    for repeat in range(7):
        started = time.perf_counter()
        request(repeat).raise_for_status()
        took_ms.append(1000 * (time.perf_counter() - started))
    print(f"{label:50} median {statistics.median(took_ms):4.0f} ms, at most {max(took_ms):4.0f}", flush=True)
    return max(took_ms)


def measure(app, member):
    def own(copy):
        return f"/questions/{renamed(member.question_id, copy)}"

    addresses = (
        *("/", "/questions", "/questions?page=900", "/questions?q=gain+brighten&format=mcq&review=open"),
        *("/next", own(0), "/sources", f"/sources/{renamed(member.source_id, 0)}"),
        *("/test", "/test?name=Earlier", "/spot-check", "/spot-check?name=Timer"),
    )
    worst = [timed(each, lambda _, each=each: app.get(each, follow_redirects=True)) for each in addresses]
    form = {"action": "accept", "reviewer": "Earlier", "revision": member.revision}
    label = "A decision, and the page after it"
    return max(*worst, timed(label, lambda copy: app.post(own(copy), data=form, follow_redirects=True)))


def main():
    wanted = int(sys.argv[1]) if sys.argv[1:] else 50_000
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        root = new_lab(Path(scratch, "lab"), model, make_lessons(Path(scratch, "videos")))
        api.build(root)
        originals = questions(root)
        copies = -(-wanted // len(originals))
        multiply(root, copies)
        add_decisions(root, originals)
        started = time.perf_counter()
        with served(root) as app:
            gc.freeze()  # As `sonoforge review` does.
            print(f"{copies * len(originals)} questions, read in {time.perf_counter() - started:.1f} s")
            return measure(app, next(each for each in originals if each.set_id)) > LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
