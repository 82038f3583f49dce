# Shortcuts around CMake. Each installs the packages that it needs.
JOBS ?= $(shell nproc)
COMMA = ,

# $(call build,NAME,CMAKE OPTIONS) makes build/NAME.
define build
	cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2)
	cmake --build build/$(1) -j $(JOBS)
endef
CHECKED = -DPROFMILL_TESTS=ON -DPROFMILL_WERROR=ON
SANITIZED = $(CHECKED) -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1

# $(call check,NAME,CTEST OPTIONS) runs tests in build/NAME, and lists their skips in skips.txt.
define check
	cd build/$(1) && : >skips.txt && PROFMILL_SKIPS=$$PWD/skips.txt \
	    ctest -j $(JOBS) --output-on-failure --no-tests=error $(2)
endef

.PHONY: all demo test test-sanitized test-threads lint bench package clean

all:
	scripts/install-packages
	$(call build,release)

demo: all
	scripts/install-packages demo
	cp -rT examples/pgo-demo build/demo
	cd build/demo && ../release/bin/profmill pgo --build='make -B' \
	    --train='./engine workload.js 1 4' --measure='./engine workload.js 1000 4'

test:
	scripts/install-packages test pack
	$(call build,release,$(CHECKED))
	$(call check,release)

# The runtimes live in programs of their own, which the tool's sanitizers do not see.
test-sanitized:
	scripts/install-packages test
	$(call build,sanitized,$(SANITIZED) -DPROFMILL_SANITIZE=address$(COMMA)undefined)
	$(call check,sanitized,-E '^runtime/')

# The suites whose commands start threads, under TSan.
test-threads:
	scripts/install-packages test
	$(call build,threads,$(SANITIZED) -DPROFMILL_SANITIZE=thread)
	$(call check,threads,-L threads)

lint:
	scripts/install-packages lint
	$(call build,release,$(CHECKED))
	scripts/lint

bench: all
	scripts/install-packages test bench
	for script in bench/bench_*.py; do python3 "$$script" || exit; done

package: all
	scripts/install-packages pack
	cpack --config build/release/CPackConfig.cmake -G 'TGZ;DEB' -B build/packages

clean:
	rm -rf build
