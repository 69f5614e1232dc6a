# Each target sets up what it needs in .venv, with the engine compiled from today's sources.

PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Named after what the sources hold, so that any edit, rename or removal leads to a new build.
BUILD := .venv/build-$(shell find pyproject.toml arena bots engine proto examples/file examples/node \
	-name node_modules -prune -o -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum | cut -d ' ' -f 1)

.PHONY: league install test lint bench clean

league: install
	$(BIN)/arena run tournaments/league.toml

install: $(BUILD)/installed

test: $(BUILD)/with-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(BUILD)/with-test $(BUILD)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.:engine:bots $(BIN)/lint-imports --no-cache
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against tests/fixtures/protocol.binpb
	PATH="$(CURDIR)/$(BIN):$$PATH" proto/generate --check

bench: $(BUILD)/with-test
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Install Python 3.11 or later, or run: make PYTHON=its/path"; exit 1; }
	$(PYTHON) -m venv .venv

$(BUILD)/installed: | $(BIN)/pip
	@echo "Compiling the engine and installing it in .venv. This takes a minute or two."
	@rm -rf .venv/build-*
	@$(PIP) wheel --no-deps --wheel-dir $(BUILD) .
	@$(PIP) install --no-deps --force-reinstall $(BUILD)/*.whl
	@$(PIP) install $(BUILD)/*.whl
	@touch $@

$(BUILD)/with-%: $(BUILD)/installed
	@echo "Installing the $* tools."
	@$(PIP) install "$$(echo $(BUILD)/*.whl)[rl,$*]"
	@touch $@
