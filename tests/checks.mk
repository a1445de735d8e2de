# What scripts/test, scripts/fuzz and scripts/lint build or run with the project's own flags.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: unit-tests fuzzers
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

# `make tidy/FILE` runs clang-tidy on FILE.
tidy/%: $(SKELETON)
	$(Q)clang-tidy --quiet $* -- \
		$(if $(filter %.bpf.c,$*),$(BPF_CFLAGS),$(if $(filter %.cpp,$*),-std=c++17,$(ALL_CFLAGS))) \
		-fno-caret-diagnostics
