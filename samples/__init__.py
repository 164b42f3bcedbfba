"""The simulated lessons that `sonoforge demo` builds."""
