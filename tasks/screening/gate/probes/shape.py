"""Probes that look at an option without reading it."""

import unicodedata

import numpy as np

from sonoforge.tasks.screening.gate.option_matrix import Floats, OptionMatrix, numbered


def shortest_option(sheet: OptionMatrix) -> Floats:
    return -sheet.lengths


def longest_option(sheet: OptionMatrix) -> Floats:
    return sheet.lengths


def punctuation(sheet: OptionMatrix) -> Floats:
    """The odd one out by its closing mark, or by its lack of one."""
    kinds = numbered(zip(sheet.owner.tolist(), map(closing_mark, sheet.options), strict=True))
    return -np.bincount(kinds)[kinds].astype(np.float64)


def closing_mark(option: str) -> str:
    # "Other punctuation" leaves out brackets, which close a phrase and not the option.
    return option[-1] if option and unicodedata.category(option[-1]) == "Po" else ""
