# The front door. Each target installs what it needs, then calls CMake or a script.
export WAVENN_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wavenn
export PATH := $(WAVENN_HOME)/venv/bin:$(PATH)
export ORT_DISABLE_TELEMETRY ?= 1
JOBS ?= $(shell nproc)
WERROR ?= OFF
FUZZ_SECONDS ?= 600
CONFIGURE = cmake --log-level=WARNING -DWAVENN_WERROR=$(WERROR) --preset
PYTEST = pytest --numprocesses $(JOBS) --dist loadfile --quiet

.NOTPARALLEL:
.PHONY: all program tools demo test test-tools older-sdk test-slow test-sanitize fuzz lint bench aarch64 \
        deb wheel clean

# The CPU side needs no download, so a failed one is reported and the build stands.
all: program
	@$(MAKE) --no-print-directory tools || echo "wavenn is built and runs models on the CPU. \
	What failed above is needed for the rest: run make again when it can be reached." >&2

program:
	@scripts/setup.sh packages build
	@$(CONFIGURE) release >/dev/null 2>&1 || $(CONFIGURE) release
	@cmake --build build --target wavenn wavenn-worker converter manual wavenn_shared wavenn_static \
	    wavenn_runtime_shared wavenn_runtime_static

tools:
	@scripts/setup.sh python build
	@build/wavenn fetch sdk
	@build/wavenn fetch silero
	@python scripts/ort_headers.py "$(WAVENN_HOME)/onnxruntime-headers"
	@$(CONFIGURE) release >/dev/null
	@cmake --build build --target board-worker wavenn_ort

demo: all
	@scripts/setup.sh packages demo
	@scripts/setup.sh python demo
	@scripts/demo.sh

test-tools:
	@scripts/setup.sh packages build
	@scripts/setup.sh packages test
	@scripts/setup.sh python test

older-sdk: all
	@build/wavenn fetch sdk-6.42.0

test: test-tools older-sdk aarch64
	@$(CONFIGURE) release -DWAVENN_TESTS=ON >/dev/null
	cmake --build build
	ninja -C build -t missingdeps
	ctest --test-dir build --parallel $(JOBS) --output-on-failure
	$(PYTEST) --basetemp build/test-files

test-slow: test-tools older-sdk aarch64
	@scripts/setup.sh packages slow
	@scripts/setup.sh python slow
	@$(CONFIGURE) release -DWAVENN_TESTS=ON >/dev/null
	cmake --build build
	$(PYTEST) -m slow

test-sanitize: test-tools
	@$(CONFIGURE) sanitize -DWAVENN_TESTS=ON >/dev/null
	cmake --build build/sanitize
	ctest --test-dir build/sanitize --parallel $(JOBS) --output-on-failure
	@$(CONFIGURE) threads -DWAVENN_TESTS=ON >/dev/null
	cmake --build build/threads --target test_session_threads wavenn-worker
	ctest --test-dir build/threads --tests-regex threads --output-on-failure

fuzz:
	@scripts/setup.sh packages fuzz
	@$(CONFIGURE) fuzz >/dev/null
	cmake --build build/fuzz --target fuzzers
	python fuzz/run.py --seconds $(FUZZ_SECONDS)

lint: test-tools
	@scripts/setup.sh packages lint
	@$(CONFIGURE) release -DWAVENN_TESTS=ON >/dev/null
	scripts/lint.sh

bench: test-tools all
	@scripts/setup.sh python bench --no-deps
	@$(CONFIGURE) release -DWAVENN_TESTS=ON >/dev/null
	@cmake --build build --target hide_avx512
	python scripts/bench_cycles.py
	python scripts/bench.py

aarch64:
	@scripts/setup.sh packages build
	@scripts/setup.sh packages aarch64
	@scripts/setup.sh python build
	@scripts/aarch64/libraries.sh
	@$(CONFIGURE) aarch64 >/dev/null
	cmake --build build/aarch64
	@fakeroot cpack --config build/aarch64/CPackConfig.cmake -B build/aarch64
	@fakeroot cpack --config build/aarch64/CPackRuntimeConfig.cmake -B build/aarch64

deb: all
	@scripts/setup.sh packages deb
	cpack --config build/CPackConfig.cmake -B build
	cpack --config build/CPackRuntimeConfig.cmake -B build

wheel: all
	pip wheel --no-deps --wheel-dir build .

clean:
	rm -rf build
