PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test check test-lowest test-windows monkey bench test-real screenshot translations

run: $(VENV)/.run
	@$(BIN)/kimi-tui $(ARGS)

test: check
	$(BIN)/pytest -n 3 --dist worksteal

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

# The tests, on the lowest version that pyproject.toml allows of each dependency. ARGS picks tests.
test-lowest: .venv-lowest/.ready
	.venv-lowest/bin/pytest $(or $(ARGS),-n 2)

# The tests, on a Windows Python under Wine; see docs/systems.md. ARGS picks tests.
test-windows: .venv-wine/bin/uv
	.venv-wine/bin/python scripts/wine.py $(ARGS)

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
	$(BIN)/python -m scripts.screenshot docs/pictures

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

.venv-wine/bin/uv:
	$(PYTHON) -m venv .venv-wine
	.venv-wine/bin/python -m pip install --quiet uv

# Only uv can pick the lowest versions. The test tools go in first, at their newest.
.venv-lowest/.ready: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest -e '.[dev,mcp]'
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest -e '.[mcp]' --upgrade --resolution lowest-direct
	@touch $@

translations: $(VENV)/.dev
	$(BIN)/python scripts/translations.py
