# Each test/fuzz/fuzz_NAME.c is a libFuzzer target, with its seeds in test/fuzz/seeds/NAME/.

FUZZED       := build/fuzz
FUZZ_CC      ?= clang
FUZZ_SOURCES := $(wildcard test/fuzz/fuzz_*.c)
FUZZ_SUPPORT := $(filter-out $(FUZZ_SOURCES),$(wildcard test/fuzz/*.c)) test/unit/invariants.c
TARGETS      ?= $(FUZZ_SOURCES:test/fuzz/fuzz_%.c=%)
SECONDS      ?= 600

.PHONY: fuzz fuzz-short fuzzers

fuzz:
	@test/setup/packages.sh build test
	@$(MAKE) fuzzers
	@test/fuzz/run.sh $(FUZZED) $(SECONDS) $(TARGETS)

# All targets run at once, and together should weigh about as much as one test beside them.
fuzz-short: fuzzers
	@nice -n 10 test/fuzz/run.sh $(FUZZED) short $(TARGETS)

fuzzers:
	@$(MAKE_NICELY) BUILD=$(FUZZED) CC=$(FUZZ_CC) CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
	    $(TARGETS:%=$(FUZZED)/fuzz_%)

$(FUZZ_SOURCES:test/fuzz/%.c=$(BUILD)/%): $(BUILD)/%: $(BUILD)/test/fuzz/%.o \
    $(FUZZ_SUPPORT:%.c=$(BUILD)/%.o) $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(FUZZ_WRAPS:%=-Wl,--wrap=%) -o $@ $^ $(LIBS) \
	    -lgmp -lyajl

# See the top of their files.
$(BUILD)/fuzz_kubeconfig: FUZZ_WRAPS := file_read_text posix_spawnp transport_open
$(BUILD)/fuzz_prometheus: FUZZ_WRAPS := kube_send

-include $(wildcard $(BUILD)/test/fuzz/*.d)
