"""What people's decisions and spot checks come to for one question."""

from dataclasses import dataclass

from sonoforge.schemas.questions import Wording
from sonoforge.schemas.reviews import Review, SpotMark


@dataclass(frozen=True)
class ReviewState:
    edit: Review | None = None
    """The latest of the edits that give `wording`."""
    wording: Wording | None = None
    """The question as people have edited it, with its options in no particular order."""
    rejection: Review | SpotMark | None = None
    """A rejection of its footage, or a spot check that found this very key wrong."""
    hold: Review | SpotMark | None = None
    """A decision on related footage or another wording, which keeps it back until a person has looked."""
    acceptances: tuple[Review, ...] = ()
    """Each is of one revision. Overruling a draft's rejection can lead to another revision to accept."""
    in_force: tuple[Review, ...] = ()
    """The edits, rejections and acceptances that shape the question."""
    outdated: tuple[Review, ...] = ()
    """Those that were made on something else, and that a person should make again."""
    reviews: tuple[Review, ...] = ()
    """Every decision that concerns the question, with their undos, oldest first."""
    wrong_marks: tuple[SpotMark, ...] = ()
    """The spot checks that keep it from being published."""

    def acceptance(self, revision: str | None) -> Review | None:
        return next((review for review in reversed(self.acceptances) if review.revision == revision), None)
