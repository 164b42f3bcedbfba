"""Confidence intervals of shares."""

from scipy.stats import binomtest


def wilson(hits: int, tries: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not tries:
        return 0.0, 1.0
    interval = binomtest(hits, tries).proportion_ci(method="wilson")
    return round(float(interval.low), 4), round(float(interval.high), 4)
