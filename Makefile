# Short names for the usual jobs. Each installs the packages that it lacks, then calls CMake.
BUILD ?= build
JOBS ?= $(shell nproc)
SECONDS = 10
PREFIX ?= /usr/local
SYSTEMS = 11 13 unstable
GOAL = test
LABEL = tool
PYTHONS = /usr/bin/python3
# SETUP=no neither looks for packages nor installs them.
SETUP = yes

need = $(if $(filter no,$(SETUP)),@:,@scripts/need-packages $(1))
need_web = $(if $(filter no,$(SETUP)),@:,@$(MAKE) --silent web/node_modules/.package-lock.json)
configure = @cmake -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS)
compile = @MAKEFLAGS= MAKELEVEL= cmake --build $(1) --parallel $(JOBS) $(2)
run_tests = cd $(1) && MAKEFLAGS= MAKELEVEL= ctest --parallel $(JOBS) --output-on-failure --no-tests=error \
	$(if $(EXCEPT),--exclude-regex '$(EXCEPT)')
in_system = BUILD=$(BUILD) scripts/in-system $(1)
in_each_system = @failed=; for system in $(SYSTEMS); do \
	$(call in_system,$$system) $(1) || failed="$$failed $$system"; \
	done; test -z "$$failed" || { echo "Failed on Debian$$failed" >&2; exit 1; }
TESTING = -DBUILD_TESTING=ON -DCMAKE_C_COMPILER_LAUNCHER=ccache
CLANG = -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DBUILD_TESTING=ON
# Optimising sanitized code takes longer than the tests gain. The fuzzers share this build.
SANITIZED = $(CLANG) -DHEAPLEDGER_SANITIZE=address,undefined -DHEAPLEDGER_FUZZ=ON \
	-DCMAKE_C_FLAGS_RELWITHDEBINFO="-O0 -gline-tables-only"

define build_tests
$(call configure,$(BUILD),$(TESTING))
$(call compile,$(BUILD))
endef

# The tests compile the project again in a clone, and many programs more than once.
export CCACHE_DIR = $(abspath $(BUILD))/ccache
export CCACHE_BASEDIR = $(CURDIR)
export CCACHE_NOHASHDIR = 1
export CCACHE_DEPEND = 1

.PHONY: all install install-heaptrace uninstall package test test-core test-systems test-portable \
	test-pythons demo bench lint format sanitize fuzz clean
.NOTPARALLEL:

all:
	$(call need,build)
	$(call configure,$(BUILD),-DBUILD_TESTING=OFF)
	$(call compile,$(BUILD))

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

install-heaptrace: all
	compat/heaptrace/per-user install $(BUILD)

uninstall:
	compat/heaptrace/per-user uninstall
	if [ -f $(BUILD)/install_manifest.txt ]; then xargs -d '\n' rm -f < $(BUILD)/install_manifest.txt; fi

ifdef PORTABLE
package:
	$(call in_system,11) scripts/need-packages portable
	$(call in_system,11) make package BUILD=$(BUILD)/portable JOBS=$(JOBS) \
		CMAKE_FLAGS=-DHEAPLEDGER_PORTABLE=ON
else
package: all
	$(call need,package)
	cd $(BUILD) && cpack
endif

test:
	$(call need,build package test test-all)
	$(need_web)
	$(build_tests)
	$(call run_tests,$(BUILD))

test-core:
	$(call need,build test)
	$(build_tests)
	$(call run_tests,$(BUILD)) --label-regex core

test-pythons:
	$(call need,build test)
	$(build_tests)
	@failed=; for python in $(PYTHONS); do \
		path=$$(command -v $$python) && \
		(export HEAPLEDGER_PYTHON=$$(realpath --no-symlinks $$path); \
		$(call run_tests,$(BUILD)) --tests-regex '^e2e\.python\.') || failed="$$failed $$python"; \
	done; test -z "$$failed" || { echo "Failed with$$failed" >&2; exit 1; }

# npm runs here, since a root lacks this machine's settings for it.
test-systems:
	$(if $(filter test,$(GOAL)),$(call need,test-all))
	$(if $(filter test,$(GOAL)),$(need_web))
	$(call in_each_system,make $(GOAL) BUILD=$(BUILD)/systems/$$system-build JOBS=$(JOBS) \
		CMAKE_FLAGS="$(CMAKE_FLAGS)" EXCEPT="$(EXCEPT)")

test-portable:
	$(MAKE) package PORTABLE=yes
	$(call in_each_system,scripts/test-tarball $(BUILD)/portable/heapledger-*.tar.gz)

demo: all
	$(BUILD)/bin/heapledger run --leaks -o $(BUILD)/demo.heap -- $(BUILD)/examples/indexer src tests docs
	$(BUILD)/bin/heapledger leaks $(BUILD)/demo.heap

bench: all
	$(call need,bench)
	$(need_web)
	python3 -B bench/run.py --build $(BUILD) $(BENCH)

lint:
	$(call need,build test test-all format lint)
	$(need_web)
	$(call configure,$(BUILD)/lint,$(CLANG) -DHEAPLEDGER_FUZZ=ON)
	python3 scripts/lint.py --build $(BUILD)/lint --jobs $(JOBS) $(FILES)

format:
	$(call need,format)
	python3 scripts/lint.py --format $(FILES)

# A finding gets an exit status that no test expects.
sanitize: export ASAN_OPTIONS = exitcode=99
sanitize: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
sanitize:
	$(call need,build test test-all fuzz)
	$(call configure,$(BUILD)/sanitize,$(SANITIZED))
	$(call compile,$(BUILD)/sanitize)
	$(call run_tests,$(BUILD)/sanitize) --label-regex $(LABEL)

fuzz: all
	$(call need,test fuzz)
	$(call configure,$(BUILD)/sanitize,$(SANITIZED))
	$(call compile,$(BUILD)/sanitize,--target fuzzers)
	scripts/fuzz $(BUILD) $(SECONDS) $(JOBS) $(TARGETS)

web/node_modules/.package-lock.json: web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund

clean:
	rm -rf --one-file-system $(BUILD)
