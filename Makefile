# A thin layer over CMake.
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all test clean
all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

test: all
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

clean:
	rm -rf $(BUILD)

-include cmake/backends.mk
