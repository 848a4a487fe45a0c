"""What all work runs on: the clock, signals, the memory budget, one kind of thread and one of process."""
