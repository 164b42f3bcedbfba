"""The other names under which a decision's footage and label may turn up: copies, and renamed labels."""

from collections.abc import Mapping, Sequence

from sonoforge.schemas.fetal_vocabulary import TaskTerms
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Footage, FoundCopy, Remark, Review


class Aliases:
    def __init__(self, copies: Sequence[FoundCopy], labels: Mapping[str, TaskTerms]) -> None:
        self._copies = grouped(copies, lambda each: each.original)
        self._terms = labels

    def checksums(self, footage: Footage) -> set[str]:
        """Of its file, and of the other files in which a build has found the same footage."""
        if footage.checksum is None:
            return set()
        return {footage.checksum, *(each.checksum for each in self._copies.get(footage.checksum, ()))}

    def as_seen_from(self, here: Footage, line: Remark) -> Remark:
        """As if a line on an image had been made on this copy of it, under today's vocabulary."""
        if (seen := line.footage) is None or not seen.is_image:
            return line
        changes: dict[str, object] = {}
        if here.checksum in self.checksums(seen):
            seen = seen.model_copy(update={"checksum": here.checksum})
        if terms := self._terms.get(seen.question_type):
            # A label that the vocabulary has lost may be any of today's, so a new name mends no wrong key.
            lost = seen.answer if isinstance(line, Review) else ""
            seen = seen.model_copy(update={"answer": terms.meaning(seen.answer) or lost})
            if isinstance(line, Review) and (given := line.wording):
                label = terms.meaning(given.answer) or given.answer
                changes["wording"] = given.model_copy(update={"answer": label})
        return line.model_copy(update=changes | {"footage": seen})
