"""Probes that pick whatever has most often been right."""

from sonoforge.tasks.screening.gate.fitting import win_rates
from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix


def position(sheet: OptionMatrix) -> Floats:
    """The best place in the list, counted from both ends because lists may differ in length."""
    return win_rates(sheet, sheet.slot) + win_rates(sheet, sheet.sizes[sheet.owner] - 1 - sheet.slot)


def label_prior(sheet: OptionMatrix) -> Floats:
    """The best option text, such as the commonest class or "None of the above"."""
    return win_rates(sheet, sheet.labels)
