"""Which game comes next. Each schedule is a subclass of `schedule.Schedule`."""
