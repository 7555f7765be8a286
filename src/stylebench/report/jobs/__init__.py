"""One module for each report. Each offers `run(plan)`, or `run(plan, name)` for a declared one."""
