# A thin layer over CMake. Targets install what they lack, and say so; BRAZEN_INSTALL=0 forbids it.
#
#   make             the library, the command, examples and tests, in build/
#   make demo        a transformer MLP on the best device, checked, fused against unfused
#   make test        the tests, on every device here
#   make test-full   also those that need heavier toolchains: among them test-install, and
#                    test-python, which downloads two models
#   make compat      build/libdnnl.so.3, the drop-in for oneDNN; test-compat tests it against oneDNN
#   make bench       the race against cuBLAS and oneDNN (RACE='--help'), and the overheads
#   make lint        formatting, clang-tidy, ShellCheck, Ruff and mypy
#   make sanitize    the tests under ASan and UBSan, built by clang in build-sanitize/
#                    (EXCEPT=PATTERN leaves some out)
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

# What scripts/install-deps.sh puts into build-deps/.
DEPS := $(CURDIR)/build-deps
export PATH := $(DEPS)/python/bin:$(PATH)
export PYTHONPATH := $(DEPS)/python$(addprefix :,$(PYTHONPATH))
export LD_LIBRARY_PATH := $(addsuffix :,$(LD_LIBRARY_PATH))$(DEPS)/python/nvidia/cu13/lib
export CMAKE_INCLUDE_PATH := $(addsuffix :,$(CMAKE_INCLUDE_PATH))$(DEPS)/python/nvidia/cu13/include
export ONEDNN_ROOT ?= $(DEPS)/onednn

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test test-full test-kernels compat test-compat bench lint sanitize configure clean
.PHONY: test-python test-install

# Everything is installed first, since CMake looks for it only once in a run of make.
PURPOSES := build $(filter test test-full compat test-compat bench lint sanitize,$(MAKECMDGOALS))

all: configure
	cmake --build $(BUILD) --parallel $(JOBS)

configure:
	@scripts/install-deps.sh $(PURPOSES)
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target mlp
	$(BUILD)/mlp

test: all
	scripts/run-tests.sh $(BUILD) --parallel $(JOBS)

test-full: test test-kernels test-backends test-python test-install

# These need a finished build.
test-kernels:
	scripts/test-offline.sh $(BUILD)
	scripts/test-oclgrind.sh $(BUILD)
	scripts/test-torch.sh $(BUILD)
	scripts/test-compute-sanitizer.sh $(BUILD)

test-python:
	scripts/test-python.sh $(BUILD)

test-install:
	scripts/test-install.sh

compat: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target compat

test-compat: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target compat_tests
	compat/dnnl/tests/run.sh $(BUILD)

bench: all
	python3 bench/race.py --library $(BUILD)/libbrazen.so $(RACE)
	$(BUILD)/overheads

lint: configure
	scripts/lint.sh $(BUILD) $(JOBS)

sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/leak_suppressions.txt:print_suppressions=0
sanitize:
	@scripts/install-deps.sh sanitize
	cmake -S . -B $(BUILD)-sanitize -DCMAKE_C_COMPILER=clang -DBRAZEN_SANITIZE=address,undefined \
	    $(CMAKE_FLAGS)
	cmake --build $(BUILD)-sanitize --parallel $(JOBS)
	scripts/run-tests.sh $(BUILD)-sanitize --parallel $(JOBS) $(if $(EXCEPT),-E '$(EXCEPT)')

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-vendor

-include cmake/backends.mk
