# `make` builds $(BUILD)/cbtrace. V=1 shows the commands; WERROR=1 makes warnings errors.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
# Ubuntu's bpftool on PATH is a wrapper that fails without the running kernel's own tools.
BPFTOOL ?= $(or $(lastword $(wildcard /usr/lib/linux-tools/*/bpftool)), \
	$(shell PATH="$$PATH:/usr/sbin" command -v bpftool),bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-6s %s\n' '$(1)' '$@')

PACKAGES := libbpf libdw libelf serd-0 zlib
ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
ifneq ($(shell $(PKG_CONFIG) --print-errors --exists 'libbpf >= 1.1' $(PACKAGES) ncursesw && echo ok),ok)
$(error a library is missing or too old: run `scripts/packages build`, and see docs/install.md)
endif
endif
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Werror=switch \
	-Werror=implicit-function-declaration $(if $(WERROR),-Werror)
DEFINES := -D_GNU_SOURCE -DCBTRACE_VERSION='"$(VERSION)"'
# libiberty has no pkg-config file. Its demangle.h is in that folder, except on Fedora.
INCLUDES := -Iinclude -Isrc -Ibpf -isystem $(BUILD)/generated -idirafter /usr/include/libiberty \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) ncursesw))
ALL_CFLAGS := -std=gnu11 -fPIC -pthread $(WARNINGS) -Wmissing-prototypes $(DEFINES) $(INCLUDES) \
	$(CPPFLAGS) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lm -pthread
CLI_LIBS := $(shell $(PKG_CONFIG) --libs ncursesw)
BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Werror=switch $(if $(WERROR),-Werror) \
	-D__TARGET_ARCH_$(if $(filter aarch64,$(ARCH)),arm64,x86) -Ivmlinux -Ibpf

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
CLI_SOURCES := $(wildcard src/cli/*.c src/cli/*/*.c)
LAUNCH_SOURCES := $(wildcard src/launch/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES) $(LAUNCH_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))
BPF_OBJECTS := $(call objects,$(wildcard bpf/*.bpf.c bpf/*/*.bpf.c))
SKELETON := $(if $(BPF_OBJECTS),$(BUILD)/generated/cbtrace.skel.h)

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/cbtrace

$(BUILD)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/cbtrace.skel.h: $(BPF_OBJECTS)
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(@D)/cbtrace.o $^
	$(Q)echo '/* NOLINTBEGIN */' >$@
	$(Q)$(BPFTOOL) gen skeleton $(@D)/cbtrace.o name cbtrace_bpf >>$@
	$(Q)echo '/* NOLINTEND */' >>$@

$(call objects,$(wildcard src/kernel/*.c)): $(SKELETON)

$(BUILD)/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# Everything but the command line, with its internal symbols: for the program and the unit tests.
$(BUILD)/internal.a: $(call objects,$(LIB_SOURCES) $(LAUNCH_SOURCES))
	$(call say,AR)
	$(Q)$(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/cbtrace: $(call objects,$(CLI_SOURCES)) $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(CLI_LIBS) -o $@

$(BUILD)/engine: examples/engine/engine.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=c++17 -O2 -fno-optimize-sibling-calls -g -Wall -Wextra -pthread $< -o $@

include src/format/web/web.mk

clean:
	$(RM) -r $(BUILD)

include packaging/install.mk packaging/reference/reference.mk tests/checks.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
