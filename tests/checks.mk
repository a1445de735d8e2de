# What scripts/test, fuzz, bench and lint build or run with the project's own flags.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: unit-tests fuzzers bench-programs
bench-programs: $(BUILD)/tests/bench/floor $(BUILD)/$(SHARED_LIBRARY)
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)

# cmocka 2 deprecates assert_in_range for a name that cmocka 1 lacks.
CMOCKA_CFLAGS := $(shell $(PKG_CONFIG) --silence-errors --cflags cmocka) \
	$(shell $(PKG_CONFIG) --exists 'cmocka >= 2' || echo -Dassert_uint_in_range=assert_in_range)
$(UNIT_TESTS:=.o): ALL_CFLAGS += $(CMOCKA_CFLAGS)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka) -o $@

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
tidy/tests/programs/realtime_calls.cpp: TIDY_FLAGS = -std=c++20
tidy/tests/%: TEST_FLAGS = $(CMOCKA_CFLAGS) -Wno-missing-prototypes
tidy/%: $(SKELETON) $(WEB_INCLUDES)
	$(Q)clang-tidy --quiet $* -- $(TIDY_FLAGS) $(TEST_FLAGS) -fno-caret-diagnostics
