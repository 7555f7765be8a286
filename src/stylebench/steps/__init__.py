"""One module for each kind of step. Each offers `run(job) -> Stats`."""
