PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.package
	$(BIN)/earwitness demo

# Two processes fill two cores, so BLAS threads would only spin.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs EARWITNESS_TEST_DATA. Two peers go in without their dependencies, which pin old libraries.
bench: $(VENV)/.peers
	$(BIN)/pip install --quiet --no-deps naplib audiomentations
	$(BIN)/python benchmarks/speed.py $(or $(STAGES),--chart docs/speed.svg)
	$(if $(STAGES),,$(BIN)/python benchmarks/waiting.py)
	$(if $(STAGES),,$(BIN)/python benchmarks/short_clips.py)
	$(if $(STAGES),,$(BIN)/python benchmarks/many_labels.py labels)
	$(if $(STAGES),,$(BIN)/python benchmarks/model_calls.py)
	$(if $(STAGES),,$(BIN)/python benchmarks/growth.py)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# Any other stamp stands for the extra of its name.
$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
