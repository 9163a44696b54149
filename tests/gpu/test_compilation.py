"""What Triton makes of the kernels for the A100 (sm_80), the RTX 4090 (89) and the H100 (90)."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("compilation")]

SHARED_KILOBYTES = {"80": 163, "89": 99, "90": 227}  # the most that one program may have


@pytest.fixture(scope="module")
def report():
    script = Path(__file__).with_name("compile_kernels.py")
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    environment |= {"TRITON_DISABLE_LINE_INFO": "1", "DISABLE_PTXAS_OPT": "1"}  # to save time
    command = [sys.executable, "-W", "error::UserWarning", script, *SHARED_KILOBYTES]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("card", SHARED_KILOBYTES)
def test_the_tiles_fit_shared_memory(report, card):
    kernels = report[card]["kernels"]
    assert len({kernel["name"] for kernel in kernels}) == 6
    assert max(kernel["shared"] for kernel in kernels) <= SHARED_KILOBYTES[card] * 1024


@pytest.mark.parametrize("card", SHARED_KILOBYTES)
def test_products_run_on_tensor_cores_and_load_ahead(report, card):
    kernels = [k for k in report[card]["kernels"] if k["is_plain"] and "dot %" in k["ttgir"]]
    assert {kernel["name"] for kernel in kernels} == {"_product_kernel", "_square_kernel"}
    for kernel in kernels:
        assert ("wgmma.mma_async" if card == "90" else "mma.sync") in kernel["ptx"]
        assert "cp.async.cg" in kernel["ptx"]  # 16 bytes at a time, though 1000 is not 16k
        assert not re.search(r"local_alloc %.*<128x32x", kernel["ttgir"])  # z stays in registers
        if kernel["name"] == "_product_kernel":  # the total was not moved into the tensor cores
            assert "math.fma" in kernel["ttgir"]


def test_rows_of_an_odd_width_get_the_widest_loads_and_all_the_registers(report):
    kernels = [k for k in report["90"]["kernels"] if k["has_odd_width"] and "dot %" in k["ttgir"]]
    assert len(kernels) == 2
    for kernel in kernels:
        assert "ld.global.b16" not in kernel["ptx"]
        assert ".maxnreg" not in kernel["ptx"]


def test_other_sizes_compile_nothing(report):
    assert [card["for_other_sizes"] for card in report.values()] == [0, 0, 0]
