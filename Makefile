PYTHON ?= python3
BIN := .venv/bin

UV := $(BIN)/uv --quiet --system-certs
RESOLVE := $(UV) pip compile pyproject.toml --extra all --python $(BIN)/python --only-binary :all:
PLATFORMS := x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-apple-darwin aarch64-manylinux_2_28

.PHONY: demo test lint wheels test-lowest clean

demo: .venv/.installed
	$(BIN)/waylore demo

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every dependency must come as a wheel, so that no user needs a compiler.
wheels: .venv/.installed-dev
	for platform in $(PLATFORMS); do for python in 3.11 3.13; do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(RESOLVE) --python-platform $$platform --python-version $$python >/dev/null \
			|| exit 1; \
	done; done

# The tests again, on the oldest version of each dependency that pyproject.toml allows.
test-lowest: .venv/.installed-dev
	$(UV) venv --clear --python $(BIN)/python .venv/lowest
	$(RESOLVE) --resolution lowest-direct >.venv/lowest/constraints.txt
	$(UV) pip install --python .venv/lowest --constraint .venv/lowest/constraints.txt --editable '.[dev]'
	.venv/lowest/bin/pytest -n auto --dist loadfile -W ignore::DeprecationWarning

clean:
	rm -rf .venv

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("waylore needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
