# MindSpore 2.10 needs Python 3.12 or older. `make PYTHON=/path/to/python ...` overrides the search,
# which runs only while there is no environment.
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find src/mindvec/csrc -type f)

.PHONY: demo test lint install wheels

demo: $(VENV)/.installed
	$(BIN)/python train.py --output_dir output/demo
	$(BIN)/mindvec query --vectors output/demo --topn 6 file matrix thread gaussian

# Three workers fill two cores, since jobs of several ranks mostly wait. The tests start many
# interpreters, which should not each compile the package again.
test: $(VENV)/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed-dev

# The second wheel is made from the first, so the kernels are compiled once. See docs/installing.md.
wheels: | $(BIN)/pip
	$(BIN)/pip install --quiet 'auditwheel>=6.8' build wheel
	rm -f dist/mindvec*.whl
	$(BIN)/python -m build --wheel
	PYTHONPATH=src $(BIN)/python scripts/make_lookup_wheel.py dist/mindvec-*.whl

$(BIN)/pip:
	$(if $(PYTHON),$(PYTHON),python=$$(scripts/find_python.sh) && "$$python") -m venv $(VENV)

$(VENV)/.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
