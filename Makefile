PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test monkey bench test-real screenshot

run: $(VENV)/.run
	@$(BIN)/kimi-tui $(ARGS)

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# The first seed, how many, and the steps in each.
MONKEY ?= 0,40,300
monkey: $(VENV)/.dev
	MONKEY=$(MONKEY) $(BIN)/pytest -n 2 tests/ui/test_monkey.py

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.run $(ARGS)

# A two-turn chat with a small real model. SERVE is a `transformers` command; one is installed
# if none is given.
SERVE ?= .venv-real/bin/transformers
test-real: $(VENV)/.dev $(SERVE)
	$(BIN)/python -m scripts.real_server $(SERVE)

screenshot: $(VENV)/.dev
	$(BIN)/python -m scripts.screenshot docs/screenshot.svg

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kimi-tui needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	@$(BIN)/python -m compileall -q kimi_tui
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev,mcp]'
	@$(BIN)/python -m compileall -q kimi_tui
	@touch $@ $(VENV)/.run

.venv-real/bin/transformers:
	$(PYTHON) -m venv .venv-real
	.venv-real/bin/python -m pip install --quiet torch==2.13.0 'transformers[serving]' requests pillow
