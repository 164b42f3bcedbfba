"""Ways to answer without watching. A probe scores every option, and the highest score is its pick."""

from collections.abc import Callable
from dataclasses import dataclass

from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix
from sonoforge.tasks.screening.gate.probes.clip_length import clip_length
from sonoforge.tasks.screening.gate.probes.learner import blind_learner
from sonoforge.tasks.screening.gate.probes.priors import label_prior, position
from sonoforge.tasks.screening.gate.probes.shape import longest_option, punctuation, shortest_option
from sonoforge.tasks.screening.gate.probes.telltale import telltale_word
from sonoforge.tasks.screening.gate.probes.wording import central_option, stem_overlap


@dataclass(frozen=True)
class Probe:
    score: Callable[[OptionMatrix], Floats]
    fitted: bool = False
    """It learns from the answers in other folds."""
    learns_one_slot: bool = False
    """All it can learn is a position, which allows a sharper test than other fitted probes get."""
    uses_duration: bool = False
    """It sees more than the text, so balanced sets don't hold it to chance."""

    @property
    def name(self) -> str:
        return self.score.__name__


PROBES = (
    Probe(shortest_option),
    Probe(longest_option),
    Probe(punctuation),
    Probe(stem_overlap),
    Probe(central_option),
    Probe(position, fitted=True, learns_one_slot=True),
    Probe(label_prior, fitted=True),
    Probe(telltale_word, fitted=True),
    Probe(clip_length, fitted=True, uses_duration=True),
    Probe(blind_learner, fitted=True),
)
