PYTHON ?= python3
BIN := .venv/bin
FILESYSTEM_SERVER := @modelcontextprotocol/server-filesystem@2026.8.31
AUTHORIZATION_SERVER := oidc-provider@9.16.1
PREVIOUS_RELEASE := 7014fe4
PYTEST := pytest --dist worksteal

.PHONY: install test test-slow snapshots coverage check format lock migration playground
.PHONY: chaos mutants takeover bench pictures upgrade recording

install: .venv/installed

playground: install
	$(BIN)/sayso playground $(ARGS)

test: install
	$(BIN)/$(PYTEST) -n 3 --quick $(ARGS)

test-slow: install .peers/installed .dojo/installed $(if $(shell command -v npm),.node/installed)
	$(BIN)/$(PYTEST) -n 4 -m slow $(ARGS)

snapshots: install
	$(BIN)/pytest tests/product/test_snapshots.py --snapshot-update

# Of the quick suite. For both suites, add ARGS="tests".
coverage: install
	$(BIN)/coverage erase
	PYTHONPATH="$(CURDIR)/tests/support/measured" $(BIN)/coverage run -m $(PYTEST) -n 3 \
		--quick $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

chaos: install
	$(BIN)/python -u -m tests.chaos storm commits $(ARGS)

mutants: install
	$(BIN)/python -u -m tests.chaos mutants $(ARGS)

takeover: install
	$(BIN)/python -u -m tests.chaos takeover

bench: install .peers/installed .dojo/installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Starts the previous release itself, and carries its work on. It needs git's history, so CI skips it.
upgrade: install .previous/installed
	CI=1 $(BIN)/$(PYTEST) -n 2 tests/releases/from_previous.py $(ARGS)

# Stores this version's database in tests/releases. Until it is out, add ARGS=--again to renew that.
recording: install
	$(BIN)/python -m tests.releases.record $(ARGS)

# Renews the pictures in the docs. It needs Chromium, and the fonts Inter and Noto Color Emoji.
pictures: install
	$(BIN)/python -m tests.pictures

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

migration: install
	$(BIN)/python tests/new_migration.py "$(M)"
	$(BIN)/ruff format alembic

# The reference MCP server and the OAuth server that tests run. Without npm, those tests are skipped.
.node/installed: Makefile
	mkdir -p .node
	npm install --prefix .node --silent --no-save --no-package-lock --ignore-scripts \
		--no-audit --no-fund $(FILESYSTEM_SERVER) $(AUTHORIZATION_SERVER)
	touch $@

.peers/installed: tests/benchmarks/peers.txt
.dojo/installed: tests/benchmarks/dojo/requirements.txt
.peers/installed .dojo/installed: | $(BIN)/uv
	$(PYTHON) -m venv $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode --requirement $^
	touch $@

.previous/installed: | $(BIN)/uv
	@git cat-file -e $(PREVIOUS_RELEASE)^{commit} 2>/dev/null || { \
		echo "Commit $(PREVIOUS_RELEASE) is not here. Use a full clone, or run: git fetch --unshallow"; \
		exit 1; }
	$(PYTHON) -m venv $(@D)
	git archive --prefix=source/ $(PREVIOUS_RELEASE) | tar -x -C $(@D)
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode \
		--constraint $(@D)/source/requirements.lock $(@D)/source
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirement requirements.lock --editable .
	touch $@
