VERSION := 0.1.0
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 600
DOTNET ?= $(BUILD)/dotnet/lib/dotnet/dotnet
RUNTIMES ?= $(BUILD)/runtimes
PYTHONS := 3.12 3.13 3.14 3.15
EVERY ?= 1
WORKERS ?= $(shell nproc)
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))

LIBRARIES := capstone libdw libelf libunwind-ptrace libunwind-generic glib-2.0 jansson libzstd
LIBRARIES += zlib libprotobuf-c libxxhash libevent_extra libevent_core ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
PYTEST = CTRACE=$(abspath $(BUILD)/ctrace) $(PYTHON) -B -m pytest -q -p no:cacheprovider -n $(WORKERS)
NODE_TOOL := NODE_PATH=$(abspath $(BUILD)/npm/node_modules) $(BUILD)/npm/node_modules/.bin
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# Expanded late, so that `make deps test` finds the libraries that `deps` has just installed.
LIBRARY_FLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DCTRACE_VERSION='"$(VERSION)"' -I. $(LIBRARY_FLAGS)
SOURCE_FLAGS += -isystem $(BUILD)/generated
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -pthread

FOREIGN := $(filter-out $(ARCH),x86_64 aarch64)
# The sources under these folders, less those of the other architecture.
native_sources = $(sort $(shell find $(1) -name $(FOREIGN) -prune -o -name '*.[cS]' -print))
PPROF_CODE := $(BUILD)/generated/pprof.pb-c
CORE_SOURCES := $(call native_sources,tracer disasm) $(PPROF_CODE).c
CMD_SOURCES := $(wildcard cmd/*.c cmd/options/*.c)
UNIT_SOURCES := $(call native_sources,tests/unit)
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
C_FILES := $(shell find cmd tracer disasm tests -name '*.[ch]')
# The sources of another architecture parse only with its headers.
sources_of = $(foreach file,$(C_FILES),$(if $(filter $(1),$(subst /, ,$(file))),$(file)))
TIDY_SOURCES := $(filter-out $(call sources_of,$(FOREIGN)),$(filter %.c,$(C_FILES)))
TIDY_STAMPS := $(TIDY_SOURCES:%.c=$(BUILD)/tidy/%.ok)
SCRIPTS := .ci/run $(wildcard .ci/*.sh tests/*/*.sh)
PAGES := $(wildcard man/*.[1-8])

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
installed_page = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
# Under -j, whatever was asked for beside `deps` must wait for it.
AFTER_DEPS := $(filter deps deps-all,$(MAKECMDGOALS))
# Beside only these goals, `deps` leaves out the test tools, which are many times the size.
BUILD_GOALS := all demo install deb static
ONLY_BUILDS := $(if $(filter-out deps $(BUILD_GOALS),$(MAKECMDGOALS)),,$(filter-out deps,$(MAKECMDGOALS)))

.PHONY: all deps demo test test-sanitized bench fuzz lint format install uninstall clean
.PHONY: deps-all test-heavy test-all aarch64 test-aarch64 tidy-arch fuzzers test-fuzz lint-scripts

all: $(BUILD)/ctrace

# V=1 shows the commands.
$(V).SILENT:

# A newcomer's first build should not leave cores idle.
ifeq ($(MAKELEVEL)$(filter demo,$(MAKECMDGOALS)),0demo)
MAKEFLAGS += -j$(WORKERS)
endif

deps:
	@.ci/install-packages.sh $(if $(ONLY_BUILDS),--build)

deps-all:
	@.ci/install-packages.sh --all $(if $(filter bench,$(MAKECMDGOALS)),--bench)
	@mkdir -p $(BUILD)/npm
	cp tests/heavy/package.json tests/heavy/package-lock.json $(BUILD)/npm
	cd $(BUILD)/npm && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund
	test -x $(DOTNET) || micromamba create -q -y -p $(BUILD)/dotnet -c conda-forge 'dotnet-sdk>=10'
	for wanted in openjdk $(PYTHONS:%=python=%); do \
		folder=$(RUNTIMES)/$$(echo $$wanted | tr -d =); \
		test -d $$folder || micromamba create -q -y -p $$folder -c conda-forge $$wanted || exit; \
	done

$(BUILD)/ctrace: $(call objects,$(CMD_SOURCES) $(CORE_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
	$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo "Built $@")

$(BUILD)/unit-tests: $(call objects,$(UNIT_SOURCES) $(CORE_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs check)

$(BUILD)/obj/%.o: %.c Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.S Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -I. $(CPPFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: tracer/view/paths/%.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/syscall_names.h: Makefile | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -E -dM -include asm/unistd.h -x c /dev/null >$@.all
	sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/NAME(\1)/p' $@.all | grep -v '(syscalls)\|(arch_spec' >$@

# What -MMD cannot see.
$(call objects,tracer/syscall/table.c): $(BUILD)/generated/syscall_names.h
$(call objects,tracer/view/paths/pprof.c): $(PPROF_CODE).c $(PPROF_CODE).h
$(call objects,tracer/view/paths/flame_assets.S): $(addprefix tracer/view/paths/flame.,css js)
$(call objects,tracer/view/explore/page_assets.S): $(wildcard tracer/view/explore/page/*)

-include $(patsubst %.o,%.d,$(call objects,$(sort $(TIDY_SOURCES) $(CORE_SOURCES))))

$(BUILD)/demo/libgeo.so: fixtures/demo/geo.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -O2 -shared -fPIC -o $@ $< -lm

$(BUILD)/demo/app: fixtures/demo/app.c $(BUILD)/demo/libgeo.so
	$(CC) -O2 -pthread -o $@ $< -L$(@D) -lgeo -Wl,-rpath,'$$ORIGIN'

demo: $(BUILD)/ctrace $(BUILD)/demo/app
	for words in '-F job -- $(BUILD)/demo/app 1' '-c --top 8 -- $(BUILD)/demo/app 1000'; do \
		printf '\n$$ %s\n' "$< $$words"; $< $$words || exit; \
	done

test: $(BUILD)/ctrace $(BUILD)/unit-tests
	CK_TAP_LOG_FILE_NAME=$(BUILD)/unit.tap $(BUILD)/unit-tests
	$(PYTEST) -m '$(MARKS)' --every=$(EVERY) --junitxml=$(BUILD)/e2e.xml tests/e2e

# Other people's programs read the exports, and real runtimes are traced. These need `deps-all`.
test-heavy: $(BUILD)/ctrace $(BUILD)/libcxx/llvm | $(AFTER_DEPS) $(if $(filter test-all,$(MAKECMDGOALS)),test)
	NODE_PATH=$(abspath $(BUILD)/npm/node_modules) DOTNET=$(abspath $(DOTNET)) \
		RUNTIMES=$(abspath $(RUNTIMES)) LIBCXX=$(abspath $(BUILD)/libcxx/llvm) \
		$(PYTEST) --junitxml=$(BUILD)/heavy.xml tests/heavy

$(BUILD)/libcxx/llvm: | $(AFTER_DEPS)
	tests/heavy/fetch_libcxx.sh $(@D)

test-all: test test-heavy test-aarch64

# The cross compiler, the guest and what is built for it all go here.
CROSS := $(abspath $(BUILD)/aarch64)
CROSS_MAKE = $(MAKE) BUILD=$(BUILD)/aarch64 CC=$(CROSS)/bin/cc PKG_CONFIG=$(CROSS)/bin/pkg-config \
	CFLAGS='-O2 -g1 -Werror' TIDY_FLAGS='--target=aarch64-linux-gnu --sysroot=$(CROSS)/root'

$(CROSS)/fetched: tests/aarch64/fetch.sh | $(AFTER_DEPS)
	$< $(@D)
	@touch $@

aarch64: $(CROSS)/fetched
	+$(CROSS_MAKE) all $(BUILD)/aarch64/unit-tests

test-aarch64: aarch64 $(BUILD)/ctrace
	+$(CROSS_MAKE) tidy-arch
	CROSS=$(CROSS) $(PYTEST) --dist=loadgroup --junitxml=$(BUILD)/aarch64.xml tests/aarch64

SANITIZED_MAKE = $(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)'

test-sanitized:
	+$(SANITIZED_MAKE) MARKS='not unsanitized' test

bench: $(BUILD)/ctrace
	CTRACE=$(abspath $<) DOTNET=$(abspath $(DOTNET)) $(PYTHON) -B tests/bench/run.py $(BENCH)

$(BUILD)/fuzz-%: $(call objects,tests/fuzz/%.c $(CORE_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) \
		$(shell clang -print-runtime-dir)/libclang_rt.fuzzer-$(ARCH).a -lstdc++ -lm

fuzzers:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g1 $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(BUILD)/fuzz/fuzz-%)

# What a fuzzer finds goes in the first of its folders, so the corpus stays as it is.
fuzz: fuzzers
	for name in $(FUZZERS); do \
		mkdir -p $(BUILD)/fuzz/$$name && \
		$(BUILD)/fuzz/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -max_len=65536 \
			-artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/$$name tests/fuzz/corpus/$$name \
			|| exit; \
	done

# A replay needs no coverage, so it shares the objects of `test-sanitized`.
test-fuzz:
	+$(SANITIZED_MAKE) $(FUZZERS:%=$(BUILD)/sanitized/fuzz-%)
	FUZZERS=$(abspath $(BUILD)/sanitized) $(PYTEST) --junitxml=$(BUILD)/fuzz.xml tests/fuzz

# This gives clang's warnings too. The object stands for the source and all that it includes.
$(TIDY_STAMPS): $(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $*.c -- $(SOURCE_FLAGS) $(WARNINGS) -Wreserved-identifier \
		-Wno-reserved-macro-identifier $(TIDY_FLAGS) -fno-caret-diagnostics
	@touch $@

tidy-arch: $(filter $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call sources_of,$(ARCH))),$(TIDY_STAMPS))

lint: $(TIDY_STAMPS)
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	$(PYTHON) -m flake8 --max-line-length=100 tests fixtures
	mandoc -T lint -W warning $(PAGES)

# This needs `deps-all`.
lint-scripts: | $(AFTER_DEPS)
	$(NODE_TOOL)/eslint --config tests/heavy/eslint.config.js tracer tests
	$(NODE_TOOL)/tsc --noEmit --allowJs --checkJs --strict --target es2023 --skipLibCheck \
		tracer/view/explore/page/*.js

format:
	clang-format -i $(C_FILES)

install: $(BUILD)/ctrace
	install -D -m 755 $< '$(DESTDIR)$(BINDIR)/ctrace'
	$(foreach page,$(PAGES),install -D -m 644 $(page) '$(call installed_page,$(page))' &&) true

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ctrace' $(foreach page,$(PAGES),'$(call installed_page,$(page))')

clean:
	rm -rf $(BUILD)

include cmd/packaging/rules.mk
