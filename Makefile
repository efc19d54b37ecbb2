# Each target sets up what it needs in .venv. For an existing environment: make book VENV=$CONDA_PREFIX
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTHON_VERSION := $(shell cat .python-version)
# The core package also runs on this version, for which some of the book's libraries have no wheels.
LATEST_PYTHON_VERSION = 3.15
CORE_VENV = _build/core-venv
UV = .uv/bin/uv
PIP_INSTALL = -m pip install --quiet --only-binary :all:
HAS_PYTHON_VERSION = "$(BIN)/python" -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))'
# Notebooks run in parallel, one for each core, so each is limited to one thread.
ONE_THREAD = NUMBA_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1

.PHONY: book html test lint test-core test-slow reproduce results notebooks install environment
.NOTPARALLEL:

# Re-run the quick profile of the papers' tables, print the verdicts, and build the book.
book: install-book
	"$(BIN)/rbmrec" reproduce
	@$(MAKE) --no-print-directory html

# Without --all, a build that failed on a warning would pass when it is run again.
html: install-book
	rm -rf _build/html
	"$(BIN)/jupyter-book" build . --all --warningiserror --nitpick --keep-going -q > /dev/null
	@echo "The book is at $(CURDIR)/_build/html/index.html"

# Lint, unit tests, every notebook, the quick profiles against the stored results, and the book in a browser.
test: lint
	"$(BIN)/pytest" -q
	$(ONE_THREAD) "$(BIN)/pytest" -q --nbval book -n auto --maxprocesses 4 --dist loadscope
	@$(MAKE) --no-print-directory html
	$(ONE_THREAD) "$(BIN)/pytest" -q -m book -n auto --maxprocesses 4 --dist worksteal

lint: install-book install-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# The unit tests of the installed core package, without the book's libraries, on the latest Python.
test-core: $(UV)
	rm -rf $(CORE_VENV)
	$(UV) venv --quiet --no-project --seed --python $(LATEST_PYTHON_VERSION) $(CORE_VENV)
	$(CORE_VENV)/bin/python $(PIP_INSTALL) --constraint constraints.txt ".[test]"
	$(CORE_VENV)/bin/python -m pytest -q --ignore tests/book --ignore tests/book_library

# The slow profiles against the stored results, a Dask cluster, and installs in new environments.
test-slow: install
	"$(BIN)/pytest" -q -m "slow or install"

# Run every experiment in full and store its result, then re-execute the notebooks. ONLY="a b" selects some.
reproduce: results notebooks

results: install-book install-peers
	"$(BIN)/python" -m rbmbook store $(ONLY)

notebooks: install-book install-peers
	"$(BIN)/python" -m rbmbook execute
	"$(BIN)/python" -m rbmbook readme

install: install-book install-dev install-dask install-peers

# Install an extra, unless the environment has it from this directory and from these requirements.
install-%: environment
	@checksum=$$({ pwd -P; cat pyproject.toml constraints.txt; } | cksum); \
	if [ "$$checksum" != "$$(cat "$(VENV)/.has-$*" 2> /dev/null)" ]; then \
		echo "Installing rbmrec[$*] in $(VENV)"; \
		"$(BIN)/python" $(PIP_INSTALL) --constraint constraints.txt --editable ".[$*]" \
			&& echo "$$checksum" > "$(VENV)/.has-$*"; \
	fi

environment:
ifeq ($(origin VENV),file)
# The default .venv is stale if it has another Python, has no pip, or was created in another directory.
	@if [ -e .venv ] || [ -L .venv ]; then \
		{ $(HAS_PYTHON_VERSION) && [ -x .venv/bin/pip ] && grep -qF "$$(pwd -P)/.venv" .venv/bin/activate; } \
			2> /dev/null || { echo "Replacing the stale .venv"; rm -rf .venv; }; \
	fi
endif
	@if [ -z "$$(ls -A "$(VENV)" 2> /dev/null)" ]; then \
		$(MAKE) --silent --no-print-directory $(UV) \
			&& $(UV) venv --quiet --no-project --seed --python $(PYTHON_VERSION) "$(VENV)"; \
	fi
	@$(HAS_PYTHON_VERSION) 2> /dev/null || { \
		echo "VENV=$(VENV) is not a Python $(PYTHON_VERSION) environment, and was left unchanged."; \
		echo "Name one that is, or leave out VENV to have one created in .venv."; exit 1; } >&2

# uv finds the requested Python, or downloads it. Some systems have pip but no venv module, and some the reverse.
$(UV):
	@rm -rf .uv
	@if "$(PYTHON)" -m pip --version > /dev/null 2>&1; then \
		PIP_REQUIRE_VIRTUALENV=0 "$(PYTHON)" $(PIP_INSTALL) --no-user --target .uv uv; \
	else \
		"$(PYTHON)" -m venv .uv && .uv/bin/python $(PIP_INSTALL) uv; \
	fi
