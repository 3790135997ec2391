# make         build build/slicewise
# make demo    run the same workloads with and without slicewise, on a local control plane
# make check   after a small change: unit tests, layers, and lint of what has changed
# make test    linters, unit tests under ASan and UBSan, command-line and end-to-end tests
# make test-kubelet   the chart on real kubelets, unprivileged, in user namespaces
# make soak [MINUTES=20] [SEED=]   churn under random faults: cache exact, memory flat
# make fuzz [SECONDS=600] [TARGETS=webhook]   fuzz the parsers
# make install [PREFIX=/usr/local] [DESTDIR=]   also: make uninstall, make deb
# make bench [TRACE=folder] [OPTIONS=--help]   speed and memory, beside an empty Go extender
# make bench-placement [TRACE=folder] [ITP=folder] [OPTIONS=--help]   GPUs wasted, and waits

VERSION := 0.3.0
BUILD   ?= build
PYTHON  ?= /usr/bin/python3
CFLAGS  ?= -O2 -g
JOBS    ?= $(shell nproc)
# Processes of pytest. End-to-end tests mostly wait, and each process has its own control plane.
WORKERS ?= $(if $(TESTS),0,4)

LIBRARIES := libmicrohttpd gnutls libcjson libxxhash libcurl yaml-0.1
WARNINGS  := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
             -Wmissing-prototypes -Wvla $(WERROR)
LANGUAGE  := -std=c17 -D_GNU_SOURCE -DSLICEWISE_VERSION='"$(VERSION)"' \
             -Iinclude $(WARNINGS)
SANITIZE  := -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
             -fno-omit-frame-pointer
LIBS       = $(shell pkg-config --libs $(LIBRARIES)) -pthread -lm

# The sanitizers make their own checks. _FORTIFY_SOURCE needs the optimizer, and a packager may
# have chosen another level.
ifeq ($(findstring -fsanitize,$(CFLAGS)),)
MACHINE   := $(shell $(CC) -dumpmachine 2>/dev/null)
OPTIMIZED := $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY   := $(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE \
             -D_FORTIFY_SOURCE=3)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(if $(OPTIMIZED),$(FORTIFY)) \
             $(if $(filter x86_64-%,$(MACHINE)),-fcf-protection) \
             $(if $(filter aarch64-%,$(MACHINE)),-mbranch-protection=standard)
HARDENED_LINK := -pie -Wl,-z,relro,-z,now,-z,noexecstack
endif

SOURCES      := $(filter-out extender/cli/main.c,$(wildcard policy/*/*.c extender/*/*.c))
OBJECTS      := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard test/unit/*.c))

# The same rules, run again with other flags into another folder. Compilers and linters give way to
# the tests that run beside them, which have deadlines.
NICE           := nice -n 19
MAKE_NICELY     = $(NICE) $(MAKE) -j$(JOBS)
SANITIZED      := build/sanitized
MAKE_SANITIZED  = $(MAKE_NICELY) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' WERROR=-Werror

MAKEFLAGS += --no-print-directory
export PYTHONPATH := test

.PHONY: all demo check test lint layers format unit e2e bench bench-placement bench-scrape clean

all: $(BUILD)/slicewise

$(BUILD)/slicewise: $(BUILD)/extender/cli/main.o $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(HARDENED_LINK) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

$(BUILD)/placer: $(BUILD)/test/bench/placement/placer.o $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: libraries
libraries:
	@CC='$(CC) $(CPPFLAGS)' test/setup/check-libraries.sh $(LIBRARIES)

$(BUILD)/%.o: %.c Makefile | libraries
	@echo "CC   $<"
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Files that are embedded in the program.
$(BUILD)/extender/config/config.o: config/slicewise.yaml
$(BUILD)/extender/schedconfig/recommended.o: config/kube-scheduler.yaml
$(BUILD)/extender/status/html.o: $(wildcard extender/status/page/*)
$(BUILD)/extender/cli/completion.o: $(wildcard deploy/packaging/completion.*)

include deploy/packaging/install.mk
include test/fuzz/fuzz.mk
include test/kubelet/kubelet.mk

demo:
	@test/setup/packages.sh build demo
	@$(MAKE) -j$(JOBS) all
	@$(PYTHON) -m demo

check:
	@test/setup/packages.sh build test
	@MAKE='$(MAKE_COMMAND)' test/stages.sh sanitized unit,layers+lint

test:
	@test/setup/packages.sh build test
	@MAKE='$(MAKE_COMMAND)' test/stages.sh sanitized,optimized \
	    cli-and-e2e+unit,layers,fuzz-short,races+lint

lint:
	@TIDY_FLAGS='$(subst ',,$(LANGUAGE))' PYTHON=$(PYTHON) $(NICE) test/lint.sh

# `make lint` checks the includes. Calls show only in the object files.
layers:
	@$(MAKE_SANITIZED) $(SANITIZED)/slicewise
	$(PYTHON) test/lint/layers.py --objects $(SANITIZED)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' | xargs clang-format -i

unit:
	@$(MAKE_SANITIZED) $(SANITIZED)/unit-tests
	$(SANITIZED)/unit-tests

# TESTS narrows the run: make e2e TESTS='test/e2e -k preempt'
PYTEST = MAKEFLAGS= SLICEWISE=$(SANITIZED)/slicewise $(PYTHON) -m pytest \
         --dist loadfile --numprocesses $(WORKERS) --durations 15

.PHONY: sanitized optimized cli cli-and-e2e
sanitized:
	@$(MAKE_SANITIZED) $(SANITIZED)/slicewise $(SANITIZED)/placer

# Tests of memory and of limits need the program as users have it.
optimized:
	@$(MAKE_NICELY) all

cli e2e: sanitized
	$(PYTEST) $(or $(TESTS),test/$@)

cli-and-e2e: sanitized
	$(PYTEST) test/e2e test/cli

.PHONY: races soak coverage
races:
	@$(MAKE_NICELY) BUILD=build/races CFLAGS='-O1 -g -fsanitize=thread' build/races/slicewise
	SLICEWISE=build/races/slicewise $(PYTHON) -m pytest test/e2e/test_races.py

COVERED := build/coverage
GCOVR   := gcovr -j$(JOBS) --root . --object-directory . $(COVERED)
coverage:
	@test/setup/packages.sh build test
	@$(MAKE) -j$(JOBS) BUILD=$(COVERED) CFLAGS='-O0 -g --coverage -fprofile-update=atomic' \
	    $(COVERED)/unit-tests $(COVERED)/slicewise $(COVERED)/placer
	@find $(COVERED) -name '*.gcda' -delete
	$(COVERED)/unit-tests
	SLICEWISE=$(COVERED)/slicewise $(PYTHON) -m pytest $(or $(TESTS),test/cli test/e2e)
	$(GCOVR) --exclude test/ --fail-under-line 90
	$(GCOVR) --filter policy/ --filter include/policy/ --fail-under-line 98

MINUTES ?= 20
soak:
	@test/setup/packages.sh build demo
	@$(MAKE) -j$(JOBS) all
	@SLICEWISE=$(BUILD)/slicewise $(PYTHON) -m soak --minutes $(MINUTES) $(if $(SEED),--seed $(SEED))

# Only the tables go to standard output.
bench:
	@test/setup/packages.sh build demo >&2
	@$(MAKE) -j$(JOBS) all >&2
	@$(PYTHON) -m bench.speed $(if $(TRACE),--trace '$(TRACE)') $(OPTIONS)

bench-scrape:
	@test/setup/packages.sh build demo >&2
	@$(MAKE) -j$(JOBS) all >&2
	@$(PYTHON) -m bench.scrape

bench-placement:
	@test/setup/packages.sh build demo >&2
	@$(MAKE) -j$(JOBS) all $(BUILD)/placer >&2
	@$(PYTHON) -m bench.placement $(if $(TRACE),--trace '$(TRACE)') \
	    $(if $(ITP),--itp '$(ITP)') $(OPTIONS)

.PHONY: test-versions manifests

# VERSIONS narrows the run: make test-versions VERSIONS=1.29.4
test-versions:
	@test/setup/packages.sh build test
	@$(MAKE) -j$(JOBS) all
	@SLICEWISE=$(BUILD)/slicewise PYTHON=$(PYTHON) test/versions.sh $(VERSIONS)

manifests: all
	SLICEWISE=$(BUILD)/slicewise deploy/generate.sh

clean:
	rm -rf build

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(BUILD)/extender/cli/main.d \
         $(BUILD)/test/bench/placement/placer.d
