# The targets share one virtual environment, .venvs/main, and one build of the core, build/main.
# Each adds the packages that it needs, and only the C++ that changed is compiled again.
PYTHON ?= python3
BENCHMARKS ?= fit calls layouts threads drop_in svd kernel_pca gaps fields robust inputs streams kernels memory cluster networks cells
SANITIZERS ?= address,undefined
CLANG ?= clang++
# Emulated arithmetic is slow, so the files with large inputs are left out.
ARM_TESTS ?= tests/operators/test_products.py tests/network/test_propagation.py tests/rules \
	tests/solvers/test_solvers.py -m "not unsanitized"
# cibuildwheel's list, and stored models. The genotypes' need bed-reader, which Wine 8 cannot load.
WINDOWS_TESTS ?= tests/operators tests/solvers tests/rules tests/network tests/platform \
	tests/storage
# Those that need none of the large optional packages. The stand-in for a device needs NumPy 2,
# and the exceptions to scikit-learn's own tests are listed for its newest version.
OLDEST_TESTS ?= tests/pca tests/decomposition tests/storage tests/solvers tests/streaming tests/gaps \
	tests/linear tests/network tests/rules tests/analysis tests/plot tests/rows/test_dataframes.py \
	tests/linalg tests/kernel_pca \
	--ignore tests/gaps/test_sources_with_gaps.py --ignore tests/analysis/test_cells_and_genotypes.py \
	-k "not device and not scikit_learns_own"
EXTRAS ?= plot,dask,genotypes,gpu

export MPLBACKEND = Agg
# With ccache, even a fresh clone compiles only what is new. The last setting lets it store what
# uses a precompiled header.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CCACHE_BASEDIR = $(CURDIR)
export CCACHE_NOHASHDIR = 1
export CCACHE_SLOPPINESS = pch_defines,time_macros

toolchain := main
test_group := test
bin := .venvs/$(toolchain)/bin
pip_install := . $(bin)/activate && pip install --quiet
werror := -Ccmake.define.HEBBPCA_WERROR=$(if $(CI),ON,OFF)
pytest := $(bin)/pytest --quiet --numprocesses auto --maxprocesses 8

comma := ,
sanitized := build/sanitize-$(subst $(comma),-,$(SANITIZERS))
runtime := $(if $(findstring thread,$(SANITIZERS)),libtsan.so,libasan.so)
# ThreadSanitizer cannot start threads after a fork, nor see Arrow's uninstrumented atomics.
sanitizable := $(if $(findstring thread,$(SANITIZERS)),-k "not fork and not parquet")

# $(call install,dependency group,extras)
define install
@echo "== Installing the packages of the group '$1'"
@$(pip_install) --group build --group $1
@echo "== Compiling hebbpca, which takes a few minutes the first time"
@$(pip_install) --no-build-isolation ".[$2]" -Cbuild-dir=build/$(toolchain) $(werror)
endef

.PHONY: unit_test plots benchmark lint sanitize install_test clang_test oldest_test arm_test \
	windows_test macos_build wheel_test clean

unit_test: .venvs/$(toolchain)/ready
	$(call install,$(test_group),$(EXTRAS))
	@echo "== Running the tests"
	$(pytest) $(TESTS)

plots: .venvs/main/ready
	$(call install,plots,plot)
	@$(bin)/python -m plots

benchmark: .venvs/main/ready
	$(call install,benchmark,$(EXTRAS))
	for name in $(BENCHMARKS); do $(bin)/python -m benchmarks.$$name || exit; done

# mypy's findings depend on the packages that it can see, so the linters have their own environment.
lint: .venvs/lint/ready
	@echo "== Installing and running the linters"
	@.venvs/lint/bin/pip install --quiet --group lint
	. .venvs/lint/bin/activate && .ci/lint

# The instrumented package goes in a folder of its own, which comes first on the path. Python itself
# is not instrumented, so the sanitizer's runtime has to be loaded before it.
sanitize: .venvs/main/ready
	$(call install,test,$(EXTRAS))
	@echo "== Compiling hebbpca with -fsanitize=$(SANITIZERS)"
	@$(pip_install) --no-build-isolation --no-deps --upgrade --target $(sanitized)/site . \
		-Cbuild-dir=$(sanitized) -Ccmake.define.HEBBPCA_SANITIZE=$(SANITIZERS) -Cinstall.strip=false
	@echo "== Running the tests under the sanitizers"
	LD_PRELOAD="$$($(CXX) -print-file-name=$(runtime)) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 TSAN_OPTIONS=halt_on_error=1 \
	OPENBLAS_NUM_THREADS=1 PYTHONPATH="$(CURDIR)/$(sanitized)/site" \
	$(pytest) --capture=sys -m "not unsanitized" $(sanitizable) $(TESTS)

install_test:
	PYTHON=$(PYTHON) .ci/install_test

# With libc++, which is also the standard library of macOS
clang_test:
	CXX="$(CLANG) -stdlib=libc++" $(MAKE) unit_test toolchain=clang CI=1

# With the oldest versions that pyproject.toml allows, in an environment of their own
oldest_test: .venvs/oldest/ready
	$(PYTHON) .ci/oldest_versions.py > .venvs/oldest/constraints.txt
	PIP_CONSTRAINT=.venvs/oldest/constraints.txt $(MAKE) unit_test toolchain=oldest \
		test_group=oldest-test EXTRAS=plot,analysis,gpu TESTS='$(OLDEST_TESTS)'

arm_test: .venvs/main/ready
	@$(pip_install) --group build
	. $(bin)/activate && .ci/arm_test $(ARM_TESTS)

windows_test: .venvs/main/ready
	@$(pip_install) --group build
	. $(bin)/activate && .ci/windows_test $(WINDOWS_TESTS)

macos_build: .venvs/main/ready
	@$(pip_install) --group build ziglang
	. $(bin)/activate && .ci/macos_build arm64 && .ci/macos_build x86_64

wheel_test: .venvs/main/ready
	@$(pip_install) --group wheel
	. $(bin)/activate && .ci/wheel_test $(werror)

clean:
	rm -rf .venvs build dist plots/output benchmarks/output

.venvs/%/ready:
	@echo "== Making the virtual environment $(@D)"
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/pip install --quiet "pip>=25.1"
	@touch $@
