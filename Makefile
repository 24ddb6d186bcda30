# Every target sets up what it needs in $(VENV). spx is installed there in editable mode:
# it rebuilds on import, and the source folder cannot shadow it.
PYTHON ?= python3
VENV ?= .venv
SETUP ?=
ARGS ?=
CUDA ?= cuda13
SUITES ?= scipy sklearn sklearn-inside pyamg networkx anndata cvxpy scikit-fem

export PATH := $(abspath $(VENV))/bin:$(PATH)
python := $(VENV)/bin/python
install := $(python) -m pip install --quiet
editable = --no-build-isolation -Cbuild-dir=$(VENV)/meson $(SETUP) --editable
sources := $(shell find spx -type d -not -name __pycache__)
arm_tests := $(patsubst %,tests/test_%.py,convert construct matmul plan reduce elementwise index analysis ravel \
	long_rows formats bcoo platforms solvers solvers_eigen direct cholesky preconditioners csgraph)
# qemu is too slow for a test that races a timer or runs a whole program, and its own mappings rule out a memory cap.
arm_choice := -m "not capped" -k "not a_signal_stops and not the_example"

.PHONY: build demo test test-all test-cuda test-gpu test-checked test-arm test-clients test-sklearn lint docs bench dist clean

build: $(VENV)/built

demo: build $(VENV)/group-demo
	$(python) examples/demo.py $(ARGS)

test: build $(VENV)/group-test
	$(python) -m pytest -q -n auto --dist worksteal $(ARGS)

# The tests of optional libraries skip themselves unless those are installed.
test-all: $(VENV)/extra-torch $(VENV)/extra-jax $(VENV)/group-ecosystem
	$(MAKE) test

# With no GPU: every CUDA kernel is compiled by NVRTC, and run on the host by the shared tests.
test-cuda: build $(VENV)/group-emulation
	$(python) -m pytest -q -n auto --dist worksteal --device emulated $(ARGS)

# With a GPU: the same tests on real CuPy, then the GPU benchmark, on the families tuned on and on others.
test-gpu: $(VENV)/extra-$(CUDA) $(VENV)/extra-torch $(VENV)/group-test
	$(python) -m pytest -q --device cuda $(ARGS)
	$(python) -m benchmarks gpu
	$(python) -m benchmarks gpu -i blocks-50M banded-50M hollow-50M tall-50M square-50M

# The same tests under bounds checks, AddressSanitizer and UBSan, whose own mappings rule out a memory cap.
test-checked:
	$(MAKE) VENV=.venv-checked SETUP=-Csetup-args=-Dchecked=true build .venv-checked/group-test
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
	.venv-checked/bin/python -m pytest -q -n auto --capture=sys -m "not capped" $(ARGS)

# A cross build for aarch64, and its tests under qemu. It needs Debian's gcc-aarch64-linux-gnu and qemu-user.
test-arm: $(VENV)/group-build
	$(python) tools/build_for_arm.py build/arm
	build/arm/python -P -m pytest -q -n auto --examples 12 $(arm_choice) $(or $(ARGS),$(arm_tests))

# Other libraries' own tests under the accelerator. A test counts against spx only if it does not fail without it.
test-clients: build $(VENV)/group-clients
	$(python) tests/client_suites.py $(SUITES) -- $(ARGS)

# scikit-learn's own tests, given spx's classes wherever they try each of scipy's.
test-sklearn: build $(VENV)/group-clients
	$(python) tests/client_suites.py sklearn-containers -- $(ARGS)

lint: $(VENV)/group-build $(VENV)/group-lint
	ruff check .
	ruff format --check .
	cython-lint $$(find spx -name '*.pyx' -o -name '*.pxd')
	mypy

docs: build $(VENV)/group-docs
	sphinx-build --quiet --fail-on-warning doc build/doc

# An sdist, and a wheel built from it.
dist: $(VENV)/group-dist
	$(python) -m build

bench: $(VENV)/extra-bench
	$(python) -m benchmarks $(ARGS)

clean:
	rm -rf .venv .venv-* build dist

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(install) "pip>=25.1"

$(VENV)/group-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(install) --group $*
	touch $@

$(VENV)/extra-%: $(VENV)/built
	$(install) --constraint tests/constraints.txt $(editable) ".[$*]"
	touch $@

$(VENV)/built: $(VENV)/group-build $(sources)
	$(install) $(editable) .
	touch $@
