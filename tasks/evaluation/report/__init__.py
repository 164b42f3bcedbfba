"""The figures, tables and plots of a report."""
