# The shared library, `make install` and `make uninstall`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/cbtrace
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

SONAME := libcbtrace.so.0
SHARED_LIBRARY := libcbtrace.so.$(VERSION)
PUBLIC_HEADERS := $(wildcard include/cbtrace/*.h)
# Installed under these same paths, which its links and the reports' advice use.
MANUAL := README.md docs/schema.json $(wildcard docs/*.md docs/problems/*.md docs/images/*)

# Only the functions that the public headers declare are exported.
$(BUILD)/libcbtrace.map: $(PUBLIC_HEADERS)
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q){ echo 'CBTRACE_0 { global:'; cat $^ | $(CC) -E -P -Iinclude - | grep -v '^typedef' | \
		grep -o '\bcbt_[a-z0-9_]*(' | tr '(' ';' | sort -u; echo 'local: *; };'; } >$@

$(BUILD)/$(SHARED_LIBRARY): $(call objects,$(LIB_SOURCES)) $(BUILD)/libcbtrace.map
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--no-undefined-version \
		-Wl,--version-script,$(filter %.map,$^) $(filter %.o,$^) $(LIBS) -o $@

.PHONY: library install uninstall
library: $(BUILD)/$(SHARED_LIBRARY)

# Calls $(1) with the mode, source and destination of each installed file.
define each_file
	$(call $(1),755,$(BUILD)/cbtrace,$(BINDIR)/cbtrace)
	$(call $(1),644,$(BUILD)/$(SHARED_LIBRARY),$(LIBDIR)/$(SHARED_LIBRARY))
	$(call $(1),644,packaging/cbtrace.pc,$(LIBDIR)/pkgconfig/cbtrace.pc)
	$(foreach f,$(PUBLIC_HEADERS),$(call $(1),644,$(f),$(INCLUDEDIR)/cbtrace/$(notdir $(f))))
	$(call $(1),644,docs/cbtrace.1,$(DATADIR)/man/man1/cbtrace.1)
	$(call $(1),644,packaging/completion/cbtrace.bash,$(BASHDIR)/cbtrace)
	$(call $(1),644,packaging/completion/_cbtrace,$(ZSHDIR)/_cbtrace)
	$(call $(1),644,packaging/prometheus/cbtrace.service,$(UNITDIR)/cbtrace.service)
	$(call $(1),644,packaging/prometheus/cbtrace@.service,$(UNITDIR)/cbtrace@.service)
	$(call $(1),644,packaging/prometheus/alerts.yml,$(DATADIR)/cbtrace/alerts.yml)
	$(call $(1),644,docs/schema.json,$(DATADIR)/cbtrace/schema.json)
	$(foreach f,$(MANUAL),$(call $(1),644,$(f),$(DOCDIR)/$(f)))
endef

define install_file
	$(Q)install -D -m $(1) $(2) '$(DESTDIR)$(3)'

endef

define remove_file
	$(Q)$(RM) '$(DESTDIR)$(3)'

endef

# A staged or unprivileged install has no cache of libraries to refresh.
refresh_loader = $(if $(DESTDIR),,$(Q)[ "$$(id -u)" != 0 ] || PATH="$$PATH:/sbin" ldconfig)

install: all library
	$(call each_file,install_file)
	$(Q)ln -sf $(SHARED_LIBRARY) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	$(Q)ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libcbtrace.so'
	$(Q)sed -i 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		'$(DESTDIR)$(LIBDIR)/pkgconfig/cbtrace.pc'
	$(refresh_loader)

uninstall:
	$(call each_file,remove_file)
	$(Q)$(RM) '$(DESTDIR)$(LIBDIR)/$(SONAME)' '$(DESTDIR)$(LIBDIR)/libcbtrace.so'
	$(Q)for d in '$(DESTDIR)$(INCLUDEDIR)/cbtrace' '$(DESTDIR)$(DATADIR)/cbtrace' \
		$(foreach d,docs/problems docs/images docs,'$(DESTDIR)$(DOCDIR)/$(d)') \
		'$(DESTDIR)$(DOCDIR)'; do \
		[ ! -d "$$d" ] || rmdir --ignore-fail-on-non-empty "$$d"; done
	$(refresh_loader)
