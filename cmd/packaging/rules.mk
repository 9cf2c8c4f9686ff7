# What is shipped: the Debian package, the static program and the source tarball.
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
FISHDIR ?= $(PREFIX)/share/fish/vendor_completions.d
CAPSTONE5 ?= $(abspath $(BUILD)/libcapstone5)
PROGRAM_OBJECTS := $(call objects,$(CMD_SOURCES) $(CORE_SOURCES))
SHIPPED := Makefile README.md cmd disasm fixtures man tests tracer .ci .clang-format .clang-tidy \
	.gitignore
TARBALL := $(BUILD)/ctrace-$(VERSION).tar.gz
SCRIPTS += $(wildcard cmd/packaging/*.sh cmd/packaging/*.bash)
# The same sources give the same bytes.
SOURCE_DATE_EPOCH ?= $(shell test -e .git && git log -1 --format=%ct || date -r Makefile +%s)

.PHONY: deb static dist test-deb test-dist test-capstone5 install-completion uninstall-completion

install: install-completion
uninstall: uninstall-completion

# A row of the table has an option, its commands, the value that it takes, and what it is for.
$(BUILD)/completion.%: cmd/packaging/completion.% cmd/packaging/completion.table
	@mkdir -p $(@D)
	sed -e '/^@TABLE@$$/{r cmd/packaging/completion.table' -e 'd}' $< >$@

install-completion: $(addprefix $(BUILD)/completion.,bash zsh fish)
	install -D -m 644 $(BUILD)/completion.bash '$(DESTDIR)$(COMPLETIONDIR)/ctrace'
	install -D -m 644 $(BUILD)/completion.zsh '$(DESTDIR)$(ZSHDIR)/_ctrace'
	install -D -m 644 $(BUILD)/completion.fish '$(DESTDIR)$(FISHDIR)/ctrace.fish'

uninstall-completion:
	rm -f '$(DESTDIR)$(COMPLETIONDIR)/ctrace' '$(DESTDIR)$(ZSHDIR)/_ctrace' \
		'$(DESTDIR)$(FISHDIR)/ctrace.fish'

deb: $(BUILD)/ctrace
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions \
		DESTDIR=$(abspath $(BUILD))/deb/debian/ctrace
	SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) cmd/packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

test-deb: deb
	lintian --fail-on error,warning $(BUILD)/ctrace_$(VERSION)_*.deb

static: $(BUILD)/ctrace-static

$(BUILD)/ctrace-static: $(PROGRAM_OBJECTS) $(call objects,cmd/packaging/static.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $^ \
		-Wl,--wrap=dlopen,--wrap=getpwuid,--wrap=getpwuid_r,--wrap=getpwnam_r \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -pthread

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file=$(TARBALL) --transform='s,^,ctrace-$(VERSION)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go=rX,u+w --mtime=@$(SOURCE_DATE_EPOCH) \
		--exclude-vcs-ignores --exclude=__pycache__ $(SHIPPED)

test-dist: dist
	rm -rf $(BUILD)/ctrace-$(VERSION)
	tar --extract --file=$(TARBALL) --directory=$(BUILD)
	$(MAKE) -C $(BUILD)/ctrace-$(VERSION) BUILD=build test

$(CAPSTONE5):
	micromamba create -q -y -p $@ -c conda-forge 'libcapstone>=5,<6'

test-capstone5: export PKG_CONFIG_PATH := $(CAPSTONE5)/lib/pkgconfig
test-capstone5: | $(CAPSTONE5)
	$(PKG_CONFIG) --atleast-version=5 capstone
	$(MAKE) BUILD=$(BUILD)/capstone5 LDFLAGS=-Wl,-rpath,$(CAPSTONE5)/lib \
		$(BUILD)/capstone5/ctrace $(BUILD)/capstone5/unit-tests
	$(BUILD)/capstone5/unit-tests
	$(subst $(abspath $(BUILD)),$(abspath $(BUILD))/capstone5,$(PYTEST)) \
		tests/e2e/test_cases.py tests/e2e/test_arguments.py
