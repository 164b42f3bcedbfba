"""People take the benchmark. Their answers go to evals/, and are scored like a model's."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Mode, Run
from sonoforge.schemas.media import Span
from sonoforge.schemas.names import name_key
from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Section
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.marking import read_reply
from sonoforge.tasks.evaluation.report.sections import people_sections
from sonoforge.warehouse.evals import RunFolder, folder_of, people_runs
from sonoforge.warehouse.releases import Release
from sonoforge.warehouse.snapshot import among, among_openings, records
from sonoforge.warehouse.visits import Visits

_MAX_REPLY = 2000


def person_run(root: Path, name: str, mode: Mode) -> RunFolder:
    """Under the spelling that the person's earlier answers have."""
    own = [each for each in people_runs(root) if name_key(each.run.model) == name_key(name)]
    spelling = own[0].run.model if own else " ".join(name.split())
    return next((each for each in own if each.run.mode is mode), None) or folder_of(
        root, Run(kind="person", model=spelling, mode=mode, origin="review")
    )


@dataclass(frozen=True, eq=False)
class Paper:
    """A release's questions in one seeded order, so that people answer the same ones.

    Of a chest case it has the opening question alone.
    """

    release: Release
    seed: int

    @cached_property
    def _rows(self) -> Any:
        rows = pa.concat_tables(map(self.release.question_table, self.release.data_files)).combine_chunks()
        rows = rows.filter(pc.field("turn").is_null() | among_openings())
        names = rows["question_id"].to_pylist()
        lots = [hashlib.sha256(f"{self.seed} {name}".encode()).digest() for name in names]
        return rows.take(sorted(range(len(names)), key=lots.__getitem__))

    def questions(self, size: int, form: Format = Format.MCQ) -> list[QuestionEntry]:
        return list(islice(self._independent(form), size))

    def named(self, question_ids: Collection[str]) -> list[QuestionEntry]:
        return records(QuestionEntry, self._rows.filter(among("question_id", question_ids)))

    def clips_of(self, source_ids: Collection[str]) -> Iterator[tuple[str, str, Span]]:
        """The id, source and times of each question on these sources."""
        rows = self._rows.select(["question_id", "source_id", "start_s", "end_s"])
        for row in rows.filter(among("source_id", source_ids)).to_pylist():
            yield row["question_id"], row["source_id"], Span(start_s=row["start_s"], end_s=row["end_s"])

    def told_by(self, seen: Collection[str]) -> set[str]:
        """Those questions, the others of their sets, and all that share a clip with any of these."""
        sets = self._rows.filter(among("question_id", seen))["set_id"].drop_null().to_pylist()
        rows = self._rows.filter(among("question_id", seen) | among("set_id", sets))
        return {*rows["question_id"].to_pylist(), *pc.list_flatten(rows["siblings"]).to_pylist()}

    def _independent(self, form: Format) -> Iterator[QuestionEntry]:
        """One question of a set or a clip. Unlike a model, a person remembers the options of the last."""
        told: set[str | None] = set()
        for batch in self._rows.filter(among("format", [form])).to_batches(100):
            for question in records(QuestionEntry, batch):
                own = {question.question_id, *filter(None, [question.set_id])}
                if told.isdisjoint(own):
                    told |= {*own, *question.siblings}
                    yield question


def answer(folder: RunFolder, question: QuestionEntry, reply: str) -> None:
    """The first answer stands."""
    reply = reply.strip()
    if question.options and reply not in list(ascii_uppercase[: len(question.options)]):
        raise InputError("Pick one of the options.")
    if not 0 < len(reply) <= _MAX_REPLY:
        raise InputError(f"Write an answer of at most {_MAX_REPLY} characters. A guess will do.")
    if (question.question_id, question.revision, 0) not in folder.answers():
        given = read_reply(question, reply)
        if question.turn:
            given = given.model_copy(update={"score": int(given.chosen_index in question.turn.right)})
        folder.add([given])


def finished_sections(root: Path, paper: Paper) -> list[Section]:
    """People's scores, without those of a test that goes on: a running score tells each answer's fate."""

    def goes_on(run: Run) -> bool:
        sitting = Visits.of_person(root, run.model).sitting
        return sitting is not None and not sitting.is_over and sitting.exam.mode is run.mode

    people = [each for each in people_runs(root) if not goes_on(each.run)]
    questions = paper.named({key[0] for each in people for key in each.answers()})
    # One result for each test that was taken. Only the report keeps the headline apart.
    pooled = [each.model_copy(update={"headline": True}) for each in questions]
    return people_sections(paper.release, people, pooled)
