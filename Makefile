PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-bounds lint bench bench-docs gallery notebooks docs

demo: $(VENV)/.base
	$(BIN)/fastlbp demo

# The tests' workers fill the cores, so BLAS's spinning threads would only take time from them.
test test-bounds: export OPENBLAS_NUM_THREADS = 1

test: $(VENV)/.test
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

# Optimising the kernels would cost more than it saves here. Numba then warns that it cannot cache.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -n auto --dist worksteal -m kernels \
		-W ignore::numba.NumbaWarning $(ARGS)

lint: $(VENV)/.test $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/.test
	$(BIN)/pytest benchmarks $(ARGS)

bench-docs: $(VENV)/.test
	mkdir -p build
	$(BIN)/pytest benchmarks --full --one-core --benchmark-json=build/full.json
	FASTLBP_AVX2=1 $(BIN)/pytest benchmarks --benchmark-json=build/avx2.json
	$(BIN)/python -m benchmarks.report build/full.json build/avx2.json

gallery: $(VENV)/.test
	FASTLBP_KEEP_PICTURES=1 $(BIN)/pytest tests/test_docs.py -k gallery

notebooks: $(VENV)/.test
	$(BIN)/python -m notebooks.renew

docs: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

# uv installs these packages several times faster than pip does.
$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.base: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
