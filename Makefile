# Each target sets up what it needs in .venv, with the engine compiled from today's sources.

PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Named after what the sources hold, so that any edit, rename or removal leads to a new build.
BUILD := .venv/build-$(shell find pyproject.toml arena bots engine proto examples \
	-name node_modules -prune -o -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum | cut -d ' ' -f 1)
LIBRARIES := .venv/libraries-$(shell cksum < pyproject.toml | cut -d ' ' -f 1)
# An environment with what building needs, which is kept from one build to the next.
TOOLS := .venv/tools

.PHONY: league install test quick lint bench clean

# These are slow to start unless Python may keep what it compiles.
league test quick: export PYTHONDONTWRITEBYTECODE =

league: install
	$(BIN)/arena run tournaments/league.toml

install: setup-base

# Many tests wait for other processes, so four at a time suit even two cores.
test: setup-base+rl+test
	$(BIN)/pytest -n 4 --dist loadfile $(ARGS)

quick: setup-base+rl+test
	$(BIN)/pytest --quick -q -rfE -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: setup-base+rl+test+lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 arena engine/powergrid
	PYTHONPATH=.:engine:bots $(BIN)/lint-imports --no-cache
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against tests/fixtures/protocol.binpb
	PATH="$(CURDIR)/$(BIN):$$PATH" proto/generate --check

bench: setup-base+rl+test
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Install Python 3.11 or later, or run: make PYTHON=its/path"; exit 1; }
	$(PYTHON) -m venv .venv

# The engine compiles while the libraries install.
setup-%: $(BIN)/pip
	@$(MAKE) --silent -j2 $(BUILD)/built $(LIBRARIES)-$*
	@$(MAKE) --silent $(BUILD)/installed

# The compiled modules are reused unless something that they depend on has changed.
$(BUILD)/built: $(LIBRARIES).tools
	rm -rf .venv/build-*
	POWERGRID_BUILD_CACHE="$(CURDIR)/.venv/compiled" $(TOOLS)/bin/python -m hatchling build \
		--target wheel --directory $(BUILD)
	touch $@

$(LIBRARIES).tools:
	$(BIN)/python -m venv --clear --without-pip $(TOOLS)
	$(BIN)/python -c '$(READ); print(*p["build-system"]["requires"], sep="\n")' > $@.txt
	$(PIP) --python $(TOOLS)/bin/python install --no-compile -r $@.txt
	touch $@

$(BUILD)/installed:
	$(PIP) install --no-deps --force-reinstall $(BUILD)/*.whl
	touch $@

READ := import sys, tomllib; p = tomllib.load(open("pyproject.toml", "rb"))
# What the project requires, with the extras that follow "base", as in base+rl+test.
LIST := $(READ)["project"]; \
	extras = [r for e in sys.argv[1].split("+")[1:] for r in p["optional-dependencies"][e]]; \
	print(*p["dependencies"], *extras, sep="\n")

# A league imports a small part of Ray and SciPy, so it does not wait for the rest to be compiled.
$(LIBRARIES)-%:
	@echo "Installing the libraries in .venv."
	$(BIN)/python -c '$(LIST)' $* > $@.txt
	$(PIP) install $(if $(filter base,$*),--no-compile) -r $@.txt
	touch $@
