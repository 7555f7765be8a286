"""`python -m stylebench` is the `stylebench` command, for a checkout that is not installed."""

from stylebench.cli.main import main

main()
