"""A run's stored conversations, laid against a release's cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sonoforge.schemas.conversations import Conversation, Route
from sonoforge.schemas.record import digest
from sonoforge.tasks.evaluation.conversation.cases import DIRECT, GUIDED, PublishedCase
from sonoforge.warehouse.evals import Conversations


@dataclass(frozen=True)
class Sequel:
    """A re-evaluation that a model has earned."""

    earlier: Conversation
    case: PublishedCase
    held: Conversation | None


@dataclass(frozen=True)
class StoredConversations:
    stored: Conversations
    cases: Sequence[PublishedCase]
    """All that a re-evaluation may be on."""
    seed: int

    def first_pass(self, case: PublishedCase) -> Conversation | None:
        return self.stored.get((case.case_id, case.revision, None))

    def sequel(self, case: PublishedCase) -> Sequel | None:
        """On another case of its task and split: an unsolved one, else a solved one, else any.

        It depends only on the finished first passes, so a stopped run ends like one that was not stopped.
        """
        earlier = self.first_pass(case)
        if not (earlier and earlier.route is Route.GUIDED and is_complete(earlier)):
            return None
        own = _lot(self.seed, "draws", case.case_id)
        pool = [each for each in self._pools[case.task, case.opening.split] if each[2] is not case]
        if not pool:
            return None
        other = min(pool, key=lambda each: (each[0], each[1] ^ own))[2]
        return Sequel(earlier, other, self.stored.get((other.case_id, other.revision, earlier.name)))

    @cached_property
    def _pools(self) -> dict[tuple[str, str], list[tuple[int, int, PublishedCase]]]:
        pools = defaultdict(list)
        for case in self.cases:
            held = self.first_pass(case)
            rank = 2 if not held or held.error else int(held.route is Route.DIRECT and is_complete(held))
            pools[case.task, case.opening.split].append((rank, _lot(self.seed, case.case_id), case))
        return pools


def is_complete(conversation: Conversation) -> bool:
    """The first failure ends a path, so only one who has passed all else is asked for the decision."""
    if conversation.error:
        return False
    last = conversation.turns[-1]
    return last.right and last.stage in (DIRECT[-1], GUIDED[-1])


def _lot(*parts: object) -> int:
    return int(digest(*parts), 16)
