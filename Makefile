# A thin front to CMake. Each target first installs the Debian packages that it is missing.
JOBS ?= $(shell nproc)
ARCH ?= $(shell uname -m)

.PHONY: all demo test lint bench package clean

all:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build build --target cairn man_page -j $(JOBS)

demo: all
	@scripts/demo

test:
	@scripts/install-packages build test
	@cmake --preset release -DCAIRN_TESTS=ON
	@cmake --build build -j $(JOBS)
	@ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error --output-junit tests.xml

lint:
	@scripts/install-packages build test lint cross
	@scripts/lint

bench: all
	@scripts/install-packages bench
	@bench/overhead

package: all
	@scripts/install-packages package
	@scripts/package $(ARCH)

clean:
	rm -rf build
