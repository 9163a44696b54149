# Each target makes its own virtual environment under .venvs/, and installs what it needs there.
PYTHON ?= python3
BENCHMARKS ?= fit streams kernels memory cluster networks
SANITIZERS ?= address,undefined

export MPLBACKEND = Agg
comma := ,
sanitized := sanitize-$(subst $(comma),-,$(SANITIZERS))
runtime := $(if $(findstring thread,$(SANITIZERS)),libtsan.so,libasan.so)
# ThreadSanitizer cannot start threads after a fork, nor see Arrow's uninstrumented atomics.
sanitizable := $(if $(findstring thread,$(SANITIZERS)),-k "not fork and not parquet")

# $(call install,environment,dependency group,build,options for the build)
# Builds are kept, so that only what changed is compiled again.
define install
test -d .venvs/$1 || $(PYTHON) -m venv .venvs/$1
.venvs/$1/bin/pip install --quiet "pip>=25.1"
.venvs/$1/bin/pip install --quiet --group build --group $2
. .venvs/$1/bin/activate && pip install --quiet --no-build-isolation ".[plot,dask,gpu]" \
	-Cbuild-dir=build/$3 $4
endef

.PHONY: unit_test plots benchmark lint sanitize install_test clean

unit_test:
	$(call install,test,test,test,-Ccmake.define.HEBBPCA_WERROR=$(if $(CI),ON,OFF))
	.venvs/test/bin/pytest --quiet --numprocesses auto --maxprocesses 8 $(TESTS)

plots:
	$(call install,plots,plots,plots)
	.venvs/plots/bin/python -m plots

benchmark:
	$(call install,benchmark,benchmark,benchmark)
	for name in $(BENCHMARKS); do .venvs/benchmark/bin/python -m benchmarks.$$name || exit; done

lint:
	test -d .venvs/lint || $(PYTHON) -m venv .venvs/lint
	.venvs/lint/bin/pip install --quiet "pip>=25.1"
	.venvs/lint/bin/pip install --quiet --group lint
	. .venvs/lint/bin/activate && .ci/lint

# Python itself is not instrumented, so the sanitizer's runtime has to be loaded first.
sanitize:
	$(call install,sanitize,test,$(sanitized),-Ccmake.define.HEBBPCA_SANITIZE=$(SANITIZERS) -Cinstall.strip=false)
	LD_PRELOAD="$$($(CXX) -print-file-name=$(runtime)) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 TSAN_OPTIONS=halt_on_error=1 \
	OPENBLAS_NUM_THREADS=1 .venvs/sanitize/bin/pytest --quiet --capture=sys --numprocesses auto \
		--maxprocesses 8 $(sanitizable) $(TESTS)

install_test:
	PYTHON=$(PYTHON) .ci/install_test

clean:
	rm -rf .venvs build dist plots/output benchmarks/output
