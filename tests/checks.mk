# What scripts/test, fuzz, bench and lint build or run with the project's own flags.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: unit-tests fuzzers bench-programs
bench-programs: $(BUILD)/tests/bench/floor $(BUILD)/$(SHARED_LIBRARY)
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/bench/floor: $(BUILD)/tests/bench/floor.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# libFuzzer has no C header that declares its entry point.
$(FUZZERS:=.o): ALL_CFLAGS += -Wno-missing-prototypes
$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

# `make tidy/FILE` runs clang-tidy on FILE.
TIDY_FLAGS = $(ALL_CFLAGS)
tidy/%.bpf.c: TIDY_FLAGS = $(BPF_CFLAGS)
tidy/%.cpp: TIDY_FLAGS = -std=c++17 -Wall -Wextra
tidy/tests/%: WARNINGS_OFF = -Wno-missing-prototypes
tidy/%: $(SKELETON) $(WEB_INCLUDES)
	$(Q)clang-tidy --quiet $* -- $(TIDY_FLAGS) $(WARNINGS_OFF) -fno-caret-diagnostics
