PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-slurm test-miniature lint mlflow install

demo: $(INSTALLED)
	$(BIN)/snakemake --cores all

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm

test-miniature: $(INSTALLED)
	$(BIN)/pytest -m miniature

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports
	$(BIN)/mypy

mlflow: $(INSTALLED)
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/mlflow ui --backend-store-uri sqlite:///results/_mlflow/mlflow.db

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --requirement requirements.txt --editable .
	touch $@
