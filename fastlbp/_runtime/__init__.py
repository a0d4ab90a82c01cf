"""What every kernel stands on: compile flags, vector primitives, threads and array checks."""
