PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-gpu test-slurm test-miniature test-wheel lint names mlflow install

demo: $(INSTALLED)
	$(BIN)/snakemake --cores all

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# It installs nothing, so that it runs where there is no network. The papers' networks compile while
# the tests run, and are timed once the GPU is free.
test-gpu: export PYTHONPATH := $(CURDIR)/src:$(PYTHONPATH)
test-gpu: GPU_PYTHON := $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
test-gpu:
	$(GPU_PYTHON) -c 'import torch; torch.ones(1, device="cuda").item()'
	$(GPU_PYTHON) -m stylebench.bench.table & \
	$(GPU_PYTHON) -m pytest --numprocesses 4 tests/test_fast_paths.py; status=$$?; \
	wait; $(GPU_PYTHON) -m stylebench bench --table && exit $$status

test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm

test-miniature: $(INSTALLED)
	$(BIN)/pytest -m miniature

# The environment lies outside the checkout, and pip resolves it without the pins.
test-wheel: $(INSTALLED)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch" build' EXIT; \
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	$(PYTHON) -m venv "$$scratch/venv"; \
	"$$scratch/venv/bin/python" -m pip install --quiet "$$scratch"/*.whl; \
	WHEEL_ENVIRONMENT="$$scratch/venv" $(BIN)/pytest -m wheel

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow src/stylebench/template/study.smk
	$(BIN)/lint-imports
	$(BIN)/mypy

names: $(INSTALLED)
	$(BIN)/python tests/renew_names.py

mlflow: $(INSTALLED)
	$(BIN)/stylebench ui

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --requirement requirements.txt --editable .
	touch $@
