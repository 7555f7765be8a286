PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-slurm test-miniature test-wheel lint names settings mlflow install
.PHONY: test-gpu test-gpu-card test-gpu-check test-gpu-compile test-gpu-cubins test-gpu-time

demo: $(INSTALLED)
	$(BIN)/snakemake --cores all

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10

# These install nothing, so that they run where there is no network. With CARD=none they do what
# they can without a GPU: on a pretend one, or on the CPU.
GPU_PYTHON := $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
GPU_TESTS := tests/test_captured.py tests/test_fast_paths.py
test-gpu-%: export PYTHONPATH := $(CURDIR)/src:$(CURDIR)/tests:$(PYTHONPATH)

test-gpu:
	$(MAKE) --keep-going --jobs 1 test-gpu-check test-gpu-compile test-gpu-time

ifeq ($(CARD),none)
test-gpu-%: export CUDA_VISIBLE_DEVICES :=

test-gpu-check:
	$(GPU_PYTHON) -m pytest -p without_a_card.pretend_gpu --numprocesses 2 -m "" $(GPU_TESTS) tests/test_cuda_study.py

test-gpu-compile: test-gpu-cubins

test-gpu-cubins:
	$(GPU_PYTHON) -m pytest -p without_a_card.fake_gpu --numprocesses 2 -m cubins tests/test_cubins.py
else
test-gpu-check test-gpu-compile test-gpu-time: test-gpu-card

test-gpu-card:
	$(GPU_PYTHON) -c 'import torch; torch.ones(1, device="cuda").item()'

test-gpu-check:
	$(GPU_PYTHON) -m pytest --numprocesses 4 -m "" $(GPU_TESTS)
endif

test-gpu-compile:
	$(GPU_PYTHON) -m stylebench.bench.table

test-gpu-time:
	$(GPU_PYTHON) -m stylebench bench --table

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

settings: $(INSTALLED)
	$(BIN)/python tests/renew_settings.py

mlflow: $(INSTALLED)
	$(BIN)/stylebench ui

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --requirement requirements.txt --editable .
	touch $@
