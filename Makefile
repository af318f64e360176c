# Each target builds the environment that it needs. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
VENV := .venv-$(shell $(PYTHON) -c 'import sys; print(*sys.version_info[:2], sep=".")')
BIN := $(VENV)/bin

.PHONY: report test test-pages lint course gallery bench error-rates

report: $(VENV)/with-core
	$(BIN)/conjugacy report --out reports

test: $(VENV)/with-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not pages"

test-pages: $(VENV)/with-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m pages

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

course: $(VENV)/with-core
	$(BIN)/conjugacy lesson --out reports/course

gallery: $(VENV)/with-core
	$(BIN)/python docs/gallery.py

bench: $(VENV)/with-bench
	$(BIN)/python benchmarks/speed.py

error-rates: $(VENV)/with-bench
	$(BIN)/python benchmarks/generated_verdicts.py
	$(BIN)/python benchmarks/error_rates.py
	$(BIN)/python benchmarks/false_alarms.py
	$(BIN)/python benchmarks/sampler_rates.py
	$(BIN)/python benchmarks/diagnosis_rates.py
	$(BIN)/python benchmarks/derivation.py rates
	$(BIN)/python benchmarks/fit_quality.py
	$(BIN)/python benchmarks/quadrature.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.$(if $(filter core,$*),,[$*])'
	@$(BIN)/python -m compileall -q analytic mcmc compare
	@touch $@
