"""Random sequences of decisions, spot checks, undos, changes and builds, held against an oracle.

SONOFORGE_TEST_SEEDS=100 runs that many seeds of each kind. A failure prints the sequence that led to it.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import pytest

from sonoforge import api
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.review import spot_check
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release, list_releases
from sonoforge.warehouse.snapshot import take_snapshot
from tests.reviewing.oracle import Act, Oracle, Shown
from tests.reviewing.worlds import Hearts, Lesson, Planes, Transcript, without_prefect

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("SONOFORGE_TEST_SEEDS", "1")))
BUILDS = 8
REJECTED, HELD = "rejected_by_person", "needs_another_look"
ACTS = ("accept", "accept", "reject", "correct", "reword", "mark", "undo", "undo")


class Team:
    def __init__(self, world, dice):
        self.world, self.dice, self.root = world, dice, world.root
        self.oracle, self.acts, self.pages = Oracle(world.of_images), {}, {}
        self.counts = Counter()

    def build(self):
        print("build")
        self.world.write()
        self.check(api.build(self.root))

    def repair(self):
        release, sets_only = self.dice.choice(list_releases(self.root)).name, self.dice.random() < 0.5
        print("repair", release, sets_only)
        if (result := api.repair(self.root, release, sets_only=sets_only)).release:
            self.check(result)

    def work(self):
        what, (history, seen) = self.dice.choice(ACTS), self.dice.choice(list(self.pages.values()))
        reviewer, name = self.dice.choice(("Ana", "Ben")), history.candidate.question_id
        project = Project.open(self.root)
        # Such as an acceptance of an edit that no build has screened. A refusal stores nothing.
        with suppress(api.InputError):
            if what == "mark":
                mark = spot_check.mark(project, api.why(self.root, name), reviewer, False, "")
                self.oracle.acts.append(self.acts.setdefault(mark.mark_id, Act(what, seen, {seen.key})))
            elif what == "undo" and (page := api.why(self.root, name)).wrong_marks:
                spot_check.undo_mark(project, page, mark_id := page.wrong_marks[-1].mark_id, reviewer)
                self.acts[mark_id].is_undone = True
            elif what == "undo":
                undone = self.acts[api.decide(self.root, name, what, reviewer=reviewer).undoes]
                assert undone.seen.subject == seen.subject or self.world.has_moved
                undone.is_undone = True
            else:
                self._decide(what, seen, name, reviewer)
            self.counts[what] += 1
            print(what, name, seen.subject, seen.kind, seen.form, seen.key)

    def _decide(self, what, seen, name, reviewer):
        edit, correction = {}, self.oracle.correction(seen.subject)
        keys = {seen.key, *(correction.keys if correction and what != "accept" else ())}
        if what == "correct" and self.world.another_key:
            edit = {"answer": self.world.another_key(seen.subject)}
            keys = {self.world.key(edit["answer"])}
        elif what == "reword":
            edit = {"question": self.dice.choice(("What is done here, and why?", "What is the aim here?"))}
        action = what if what in ("accept", "reject") else "edit"
        review = api.decide(self.root, name, action, reviewer=reviewer, reason="Because", **edit)
        print(f"{edit} in " if edit else "", end="")
        self.oracle.acts.append(self.acts.setdefault(review.review_id, Act(what, seen, keys)))

    def check(self, result):
        snapshot = take_snapshot(Project.open(self.root))
        task = {"question_type": self.world.task} if self.world.task else {}
        histories = map(snapshot.history, snapshot.rows(CandidateEntry, **task))
        self.pages = {
            each.candidate.question_id: (each, self._shown(each)) for each in histories if each.revisions
        }
        published = find_release(self.root, "latest").questions() if result.funnel.kept else []
        for question in (each for each in published if self.world.task in (None, each.question_type)):
            history, shown = self.pages[question.turn.case_id if question.turn else question.question_id]
            assert history.candidate.status == "kept"
            assert question.turn or self.world.key(question.answer) == shown.key
            assert question.verified != "person" or self.oracle.is_accepted(shown), shown
            self.counts["published after a decision"] += bool(self.oracle.on(shown.subject))
        for history, shown in self.pages.values():
            if (reason := history.candidate.reason) in (REJECTED, HELD):
                assert self.oracle.is_objected_to(shown.subject) or self.world.has_moved, shown
                assert reason == REJECTED or "need another look" in " ".join(result.notes)
                self.counts[str(reason)] += 1
            else:
                # Also those that only lack a set, since the next source may give them one.
                assert not list(self.oracle.objections(shown)), shown

    def _shown(self, history):
        candidate, last = history.candidate, history.revisions[-1]
        # A chest case is judged by its measured label, which its question words anew.
        answer = history.revisions[0].answer if candidate.turn else last.answer
        evidence = " ".join(each.quote for each in history.events)
        subject = self.world.subject(history.source, evidence)
        text = (last.question, *last.options)
        return Shown(subject, candidate.question_type, str(candidate.format), self.world.key(answer), text)


def play(world, dice):
    team, changes = Team(world, dice), []
    with without_prefect(), patch.dict(os.environ):
        team.build()
        for _ in range(BUILDS):
            for _ in range(dice.randrange(2, 9)):
                team.work()
            if not world.of_images and dice.random() < 0.15 and list_releases(world.root):
                team.repair()
            for _ in range(dice.randrange(1, 4)):
                changes = changes or dice.sample(world.changes, len(world.changes))
                print(change := changes.pop())
                getattr(world, change)()
            team.build()
    print(team.counts)
    assert team.counts["published after a decision"] + team.counts[REJECTED] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_decisions_on_a_transcript_last(tmp_path, model, seed):
    dice = random.Random(f"transcript {seed}")
    play(Transcript(tmp_path / "project", dice, model), dice)


@pytest.mark.parametrize("seed", SEEDS)
def test_decisions_on_a_lesson_last(tmp_path, model, video, seed):
    dice = random.Random(seed)
    play(Lesson(tmp_path / "project", dice, model, video), dice)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("world", [Planes, Hearts])
def test_decisions_on_images_last(tmp_path, world, seed):
    dice = random.Random(seed)
    play(world(tmp_path / "project", dice), dice)
