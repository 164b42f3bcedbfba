"""Work around a build: plans, pilots, checks of the machine, and schedules."""
