# A thin front for CMake: see docs/building.md.
PREFIX ?= /usr/local
PYTHON ?= python3
JOBS ?= $(shell nproc)
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-14
DRAWS ?= 3000
FIRST_SEED ?= 0
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
INSTALL_PACKAGES ?= scripts/install-packages
export CMAKE_GENERATOR ?= Ninja
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)

VENV := build/venv
PIP := $(VENV)/bin/pip --quiet --disable-pip-version-check
CONFIGURE = cmake --log-level=WARNING $(CMAKE_FLAGS) --preset
RACE_TESTS := planted_race test_team test_threads test_linalg test_ranks test_backends test_risk
C_FILES = $(shell find bench cli examples include mpi src tests -name '*.[ch]')

# Tests run side by side, and the idle threads of scikit-learn and NumPy would spin. A sanitiser's
# report gets a status of its own, or a test that expects the status of bad input would pass over it.
TEST_ENV := OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
	ASAN_OPTIONS=exitcode=86:allocator_may_return_null=1 \
	UBSAN_OPTIONS=exitcode=86:print_stacktrace=1 \
	LSAN_OPTIONS="suppressions='$(CURDIR)/cmake/leaks.supp':print_suppressions=0"

# $(call run_tests,PRESET,ITS FOLDER,PYTEST FOLDERS)
define run_tests
	$(CONFIGURE) $1 -DMERCER_TESTS=ON
	cmake --build $2
	$(TEST_ENV) ctest --test-dir $2 --parallel $(JOBS) --output-on-failure --no-tests=error
	$(TEST_ENV) LOCPATH="$(CURDIR)/$2/locale" MERCER="$(CURDIR)/$2/bin/mercer" \
		$(VENV)/bin/pytest --quiet --numprocesses $$(($(JOBS) + 1)) $3
endef

.PHONY: all mpi demo figures install python wheel test test-differential test-sanitize test-races \
	test-conda test-neon test-wheel coverage fuzz lint format bench clean
.NOTPARALLEL:

all: packages-build
	$(CONFIGURE) release
	cmake --build build --target mercer_cli mercer_shared mercer_static

mpi: packages-build packages-mpi
	$(CONFIGURE) release
	cmake --build build --target mercer_mpi

demo: all
	@scripts/demo

figures: all
	@scripts/figures tutorial
	@scripts/figures walkthrough

install: all
	cmake --install build --prefix "$(PREFIX)"
	if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then ldconfig; fi

# The package, from the release build, for PYTHONPATH=build/python.
python: packages-build
	$(CONFIGURE) release
	cmake --build build --target mercer_python
	rm -rf build/python
	cmake --install build --component python --prefix build/python >/dev/null

wheel: packages-build $(VENV)/wheel.installed
	rm -rf build/wheel/plain build/wheel/repaired
	$(PIP) wheel --no-deps --config-settings build-dir=build/wheel/cmake -w build/wheel/plain .
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" auditwheel repair -z 1 -w build/wheel/repaired \
		build/wheel/plain/*.whl

test-wheel: wheel
	PYTHON=$(PYTHON) scripts/check-wheel build/wheel/plain/*.whl build/wheel/repaired/*.whl

test-conda: wheel
	scripts/check-conda build/wheel/plain/*.whl

# Python's packages are installed while the C is compiled.
test: packages-build packages-mpi packages-python packages-test
	$(CONFIGURE) release -DMERCER_TESTS=ON
	$(MAKE) $(VENV)/test.installed & cmake --build build; built=$$?; wait $$! && exit $$built
	$(MAKE) python
	$(call run_tests,release,build,tests)

test-differential: python $(VENV)/test.installed
	$(TEST_ENV) MERCER_DRAWS=$(DRAWS) MERCER_FIRST_SEED=$(FIRST_SEED) $(VENV)/bin/pytest --quiet \
		--numprocesses $(JOBS) tests/python/test_differential.py::test_a_random_fit

test-sanitize: packages-build packages-test $(VENV)/test.installed
	$(call run_tests,sanitize,build/sanitize,tests/cli -k "not mpi and not tutorial" $(SANITIZE_FLAGS))

# Some kernels scatter addresses further than ThreadSanitizer allows, so stop that where possible.
test-races: packages-build packages-test
	$(CONFIGURE) races
	cmake --build build/races --target $(RACE_TESTS)
	$$(setarch -R true && echo setarch -R) ctest --test-dir build/races --parallel $(JOBS) \
		--output-on-failure --no-tests=error --tests-regex "$$(echo $(RACE_TESTS) | tr ' ' '|')"

coverage: packages-build packages-test $(VENV)/test.installed
	$(CONFIGURE) coverage
	cmake --build build/coverage
	find build/coverage -name '*.gcda' -delete
	$(TEST_ENV) ctest --test-dir build/coverage --parallel $(JOBS) --output-on-failure
	$(VENV)/bin/gcovr build/coverage --filter src/ -j $(JOBS) --gcov-ignore-parse-errors all \
		--txt build/coverage/lines.txt --print-summary --fail-under-line 90

fuzz: packages-build packages-test packages-fuzz
	$(CONFIGURE) fuzz
	cmake --build build/fuzz --target fuzzers
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-neon: packages-neon
	mkdir -p build/neon
	aarch64-linux-gnu-gcc -std=c11 -D_GNU_SOURCE -O2 -ffp-contract=off -fno-math-errno -fopenmp-simd \
		-Wall -Wextra -Werror -Iinclude -Isrc -static -o build/neon/conformance \
		tests/simd/conformance.c src/simd/*.c -lm
	qemu-aarch64 build/neon/conformance

lint: packages-build packages-mpi packages-test packages-lint $(VENV)/lint.installed
	$(VENV)/bin/python scripts/check_layers.py .
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	$(CONFIGURE) release -DMERCER_TESTS=ON
	@echo $(filter %.c,$(C_FILES)) | xargs -n 4 -P $(JOBS) \
		$(CLANG_TIDY) --quiet -p build --extra-arg=-fno-caret-diagnostics

format: packages-lint $(VENV)/lint.installed
	@$(CLANG_FORMAT) -i $(C_FILES)
	$(VENV)/bin/ruff check --select I --fix
	$(VENV)/bin/ruff format

bench: all mpi python packages-bench $(VENV)/bench.installed
	PYTHONPATH=build/python $(VENV)/bin/python -m bench \
		$(if $(SUITES),--suites $(SUITES)) $(if $(ROWS),--rows $(ROWS)) \
		$(if $(CONTENDERS),--contenders $(CONTENDERS)) $(BENCH_FLAGS)

clean:
	rm -rf build

packages-%:
	@$(INSTALL_PACKAGES) $*

# Most of an install is compiling the packages' own tests, which nothing here imports.
$(VENV)/%.installed: requirements/%.txt requirements/numeric.txt | $(VENV)/bin/pip
	$(PIP) install --no-compile --requirement $<
	@$(VENV)/bin/python -m compileall -qq -x /tests/ $(VENV)/lib || true
	@touch $@

$(VENV)/bin/pip:
	@$(INSTALL_PACKAGES) python
	$(PYTHON) -m venv $(VENV)
