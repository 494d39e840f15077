# make            build/profimport.so and build/bin/profimport; V=1 shows the commands
# make demo       the hottest functions of a small recording, or of TRACE=path
# make test       all tests; PYTEST_ARGS='-k jit' picks some
# make bench      side by side with perf and samply; CASES='node-*' picks some
# make lint       clang-format, clang-tidy, layers, ruff, mypy, eslint; LINT_C='src/a.c' narrows it
# make format     rewrite the sources in the project's style
#
# demo, test, bench, lint and format first install what they lack (see .ci/packages).
# BUILD=dir, CC=clang, SANITIZE=address,undefined and WERROR=1 choose a variant of the build.

BUILD ?= build
# Copying small structs through vector registers stalls on the stores that have just filled them.
CFLAGS ?= -O2 -g -fno-tree-slp-vectorize
PROTOC_C ?= protoc-c
DWARF_CFLAGS ?= -isystem /usr/include/libdwarf
DWARF_LIBS ?= -ldwarf
TRACEEVENT_CFLAGS ?= -isystem /usr/include/traceevent
SQLITE ?= sqlite3
# The distribution's Python: many other builds cannot load SQLite extensions.
PYTHON ?= /usr/bin/python3
TRACE ?= testdata/demo/perf.data
BENCH_DIR ?= $(CACHE_DIR)/bench

PACKAGES := .ci/packages
CACHE_DIR := $(shell $(PACKAGES) --cache-dir)
EXTENSION := $(BUILD)/profimport.so

# In a recipe: make again, on all cores unless -j says how many.
SUBMAKE = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# Before a command: a short line in its place. `$(call step,CC)` prints CC and the target.
IS_SILENT = $(findstring s,$(firstword -$(MAKEFLAGS)))
step = $(if $(filter 1,$(V)),,@$(if $(IS_SILENT),,printf '  %-7s%s\n' $(1) $(or $(2),$@);))

# ---- Building ----------------------------------------------------------------------------------

.DEFAULT_GOAL := all
include ext/web/web.mk

PROTOS := $(wildcard proto/*.proto)
GEN_SOURCES := $(PROTOS:proto/%.proto=$(BUILD)/gen/%.pb-c.c)
GEN_HEADERS := $(GEN_SOURCES:.c=.h) $(BUILD)/gen/all_stats.def $(WEB_HEADERS)
STATS_FILES := src/profile/stats.def $(sort $(shell find src/builder src/json src/import -name stats.def))
LIB_SOURCES := $(sort $(shell find src -name "*.c"))
CXX_SOURCES := $(sort $(shell find src -name "*.cpp"))
EXT_SOURCES := $(wildcard $(patsubst %,ext/%/*.c,engine entry functions snapshot tables))
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o) $(CXX_SOURCES:%.cpp=$(BUILD)/%.o) \
               $(GEN_SOURCES:.c=.o)
EXT_OBJECTS := $(EXT_SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
# Everything that does not know SQLite, for unit tests and fuzz targets to link.
LIBRARY := $(BUILD)/libprofimport-core.a

SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
                    -fno-omit-frame-pointer)
ALL_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Isrc -Iext -isystem $(BUILD)/gen \
               $(DWARF_CFLAGS) $(TRACEEVENT_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fPIC -fvisibility=hidden -pthread -Wall -Wextra -Wshadow \
             $(if $(WERROR),-Werror) $(SANITIZE_FLAGS) $(CFLAGS)
# Only its zip and tar readers are linked. The shared library would bring libxml2 and ICU along.
ARCHIVE_LIBS ?= -l:libarchive.a -lbz2 -llz4 -lnettle
# libstdc++ comes first, since loading it looks up thousands of its own symbols in this order.
ALL_LIBS = -lstdc++ -lprotobuf-c -lelf $(DWARF_LIBS) -lopencsd_c_api -ltraceevent $(ARCHIVE_LIBS) \
           -lz -lzstd -llzma -l:libcapstone.a -lZydis -lpcre2-8 -lcsv -l:libiberty.a -lm $(LDLIBS)
COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS)
# gcc and clang both compile C++ too, so that one CC chooses the compiler for all.
CXX_FLAGS = -x c++ -std=c++17 -DBOOST_DISABLE_ASSERTS
# The check of virtual calls would need a sanitizer runtime that no C program has.
COMPILE_CXX = $(CC) $(CXX_FLAGS) $(ALL_CPPFLAGS) $(filter-out -std=%,$(ALL_CFLAGS)) \
              $(if $(SANITIZE),-fno-sanitize=vptr)
# A sanitizer's runtime comes from the host process, so only a plain build resolves every symbol.
NO_UNDEFINED := $(if $(SANITIZE),,-Wl,-z,defs)

# Writes $(1) to the target unless it is already there, so that what depends on it stays fresh.
remember = mkdir -p $(@D) && echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY: $(GEN_SOURCES) $(GEN_HEADERS)

all: $(EXTENSION)

$(EXTENSION): $(EXT_OBJECTS) $(LIB_OBJECTS) $(BUILD)/exports.map $(BUILD)/link.inputs
	$(call step,LINK) $(CC) $(ALL_CFLAGS) -shared -Wl,-soname,profimport.so -Wl,--as-needed \
	  $(NO_UNDEFINED) -Wl,--version-script=$(BUILD)/exports.map $(LDFLAGS) \
	  -o $@ $(filter %.o,$^) $(ALL_LIBS)

$(LIBRARY): $(LIB_OBJECTS) $(BUILD)/link.inputs
	@rm -f $@
	$(call step,AR) $(AR) qcs $@ $(LIB_OBJECTS)

$(BUILD)/%.o: %.c $(BUILD)/compile.flags | $(GEN_HEADERS)
	@mkdir -p $(@D)
	$(call step,CC,$<) $(COMPILE) -MD -MP -c -o $@ $<

$(BUILD)/%.o: %.cpp $(BUILD)/compile.flags
	@mkdir -p $(@D)
	$(call step,CXX,$<) $(COMPILE_CXX) -MD -MP -c -o $@ $<

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c $(BUILD)/compile.flags $(GEN_HEADERS)
	$(call step,CC,$<) $(COMPILE) -c -o $@ $<

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	$(call step,PROTOC,$<) $(PROTOC_C) --proto_path=proto --c_out=$(@D) $<

$(BUILD)/gen/all_stats.def: $(STATS_FILES)
	@mkdir -p $(@D)
	@cat $^ >$@

# A file as the lines of a C string. A question mark could start a trigraph.
as_c_string = mkdir -p $(@D) && sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $< >$@

$(BUILD)/exports.map: FORCE
	@$(call remember,{ global: sqlite3_profimport_init; profimport_*; local: *; };)

$(BUILD)/compile.flags: FORCE
	@$(call remember,$(COMPILE))

$(BUILD)/link.inputs: FORCE
	@$(call remember,$(EXT_OBJECTS) $(LIB_OBJECTS) $(LDFLAGS) $(ALL_LIBS))

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/%.d,$(LIB_SOURCES) $(EXT_SOURCES) $(UNIT_SOURCES)) \
         $(CXX_SOURCES:%.cpp=$(BUILD)/%.d)

# ---- Trying it ---------------------------------------------------------------------------------

.PHONY: demo bench

# The path reaches SQL through the environment, so that quotes in it stay text.
demo: export DEMO_TRACE = $(TRACE)
demo:
	@$(PACKAGES) build run
	@$(MAKE) $(SUBMAKE) all
	@$(SQLITE) -bail -column -header :memory: '.load $(abspath $(EXTENSION))' \
	  "CREATE VIRTUAL TABLE temp.trace \
	   USING profimport('$$(printf %s "$$DEMO_TRACE" | sed "s/'/''/g")')" \
	  "SELECT event, round(self_percent, 1) AS 'self %', round(total_percent, 1) AS 'total %', \
	     name, mapping_name \
	   FROM profile_function LIMIT 15"

bench:
	@$(PACKAGES) build run bench
	@$(MAKE) $(SUBMAKE) all
	@PROFIMPORT_EXTENSION=$(abspath $(EXTENSION)) BENCH_DIR='$(BENCH_DIR)' \
	  $(PYTHON) tests/bench/run.py $(foreach case,$(CASES),'$(case)')

# ---- Testing -----------------------------------------------------------------------------------

.PHONY: test test-unit test-sql

# Python is not built with the sanitizers, so their runtime must be loaded ahead of it. The C++
# library comes along because the runtime hooks the exceptions that OpenCSD throws.
runtime = $(shell $(CC) -print-file-name=$(1))
SANITIZED_HOST = $(if $(findstring address,$(SANITIZE)),ASAN_OPTIONS=detect_leaks=0 \
                   LD_PRELOAD='$(call runtime,libasan.so) $(call runtime,libstdc++.so.6)')

# Other makefile fragments add their Debian packages to TEST_PACKAGES.
test:
	@$(PACKAGES) build run test --apt $(TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE) test-unit test-sql

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo "$$test"; $(EMULATOR) "$$test"; done

test-sql: all
	$(call step,PYTEST,tests) $(SANITIZED_HOST) PROFIMPORT_EXTENSION=$(abspath $(EXTENSION)) \
	  $(PYTHON) -m pytest -n auto --dist loadfile \
	  $(if $(filter tests/%,$(PYTEST_ARGS)),,tests) $(PYTEST_ARGS)

$(UNIT_TESTS): %: %.o $(LIBRARY)
	$(call step,LINK) $(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@ $^ -lcmocka $(ALL_LIBS)

# ---- Style -------------------------------------------------------------------------------------

LINT_C ?= $(sort $(shell find src ext -name "*.[ch]" -not -path "*/build/*") $(CXX_SOURCES) \
            $(wildcard tests/*/*.[ch]))
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c %.cpp,$(LINT_C)))
PYTHON_SOURCES = $(shell find ext .ci -name '*.py' -not -path '*/build/*')
PYTHON_LINTERS = $(CACHE_DIR)/lint/bin

.PHONY: lint lint-c lint-python lint-web format $(TIDY_TARGETS)

lint:
	@$(PACKAGES) build lint
	@$(MAKE) $(SUBMAKE) lint-c lint-python lint-web

lint-c: $(TIDY_TARGETS)
	@clang-format --dry-run --Werror $(LINT_C) </dev/null
	$(PYTHON) .ci/check_layers.py

$(TIDY_TARGETS): tidy/%: | $(GEN_HEADERS)
	$(call step,TIDY,$*) clang-tidy --quiet $* -- $(if $(filter %.cpp,$*),$(CXX_FLAGS),-std=c11) \
	  -fno-caret-diagnostics $(ALL_CPPFLAGS)

lint-python:
	$(PYTHON_LINTERS)/ruff check .
	$(PYTHON_LINTERS)/ruff format --check .
	$(if $(PYTHON_SOURCES),$(PYTHON_LINTERS)/mypy --strict --ignore-missing-imports \
	  --allow-untyped-decorators $(PYTHON_SOURCES))

lint-web:
	@set -e; modules=$$($(PACKAGES) --npm eslint eslint@9 @eslint/js@9 @eslint/css@0 globals); \
	  NODE_PATH=$$modules $$modules/.bin/eslint --max-warnings 0 .

format:
	@$(PACKAGES) lint
	@clang-format -i $(LINT_C) </dev/null
	$(PYTHON_LINTERS)/ruff check --quiet --select I --fix .
	$(PYTHON_LINTERS)/ruff format .

-include $(wildcard ext/cli/*.mk ext/packaging/*.mk tests/*/*.mk)
