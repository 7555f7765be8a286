"""One module for each kind of step. `run(job)` makes the result, and returns what it measured.

An evaluation's module also has `score(tested)`, which is no part of the step's name.
"""
