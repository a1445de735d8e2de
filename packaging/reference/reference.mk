# `make reference` rewrites the parts of these files that come from the option table, and
# `make check-reference` fails if one is stale. They are committed, so no build runs the generator.
REFERENCE_FILES := docs/command-line.md docs/cbtrace.1 $(wildcard packaging/completion/*)
GENERATOR := $(BUILD)/generate-reference

$(GENERATOR): $(call objects,$(wildcard packaging/reference/*.c) $(filter-out %/main.c,$(CLI_SOURCES))) \
		$(BUILD)/internal.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) $(CLI_LIBS) -o $@

.PHONY: reference check-reference
reference: $(GENERATOR)
	$(Q)for f in $(REFERENCE_FILES); do $< <$$f >$<.out && cp $<.out $$f || exit; done

check-reference: $(GENERATOR)
	$(Q)for f in $(REFERENCE_FILES); do $< <$$f >$<.out || exit; diff -u $$f $<.out || \
		{ echo "$$f is stale: edit src/cli/options.c, and run make reference" >&2; exit 1; }; done
