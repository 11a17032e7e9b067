PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint bench constraints

demo: .venv/.demo
	$(BIN)/reach demo

test: .venv/.dev
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(INSTALL) --group bench
	$(BIN)/python -m benchmarks $(ARGS)

constraints: $(UV)
	$(UV) pip compile --quiet --no-header --no-annotate --python-version 3.11 pyproject.toml --all-extras \
		--group test --group lint --group bench --output-file constraints.txt $(ARGS)

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[server]'
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[all]' --group test --group lint
	touch $@

$(BIN)/python: | $(UV)
	$(UV) venv --quiet --python $(PYTHON) .venv

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
