"""Compiles the kernels for each architecture named on the command line, with no GPU.

Triton decides at import whether it interprets, so test_compilation.py runs this apart. The real
launchers are called, and the arguments pass through Triton's own binder.
"""

import json
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from hebbpca._gpu.kernels import moments, products, scatter, thin_products
from hebbpca._gpu.kernels.rows import RowsArgument


class AbsentCard:
    def __init__(self, architecture):
        self.architecture = architecture

    def get_current_device(self):
        return self.architecture  # Triton keeps a cache for each device

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.architecture, 32)


def seen(X, dtype=torch.float32, *, decoded=False):
    names = ["centre", "gain"] + ["rest"] * (dtype == torch.float32)
    names += ["fill", "lowest", "highest"] * decoded
    vectors = {name: torch.zeros(X.shape[1], dtype=dtype) for name in names}
    return RowsArgument.of(X, roots=torch.ones(len(X), dtype=dtype) if decoded else None, **vectors)


def launch_all(X, W):
    moments.moments_of_parts(RowsArgument.of(X), None, gaps=False)
    products.hebbian(seen(X), W)
    products.project(seen(X), W)
    thin_products.hebbian(seen(X, torch.float64), W[:3])
    scatter.rough_scatter(seen(X))


def main():
    compiled = {}

    def compile_only(kernel, grid):
        def launch(*arguments, **options):
            result = kernel.warmup(*arguments, grid=grid, **options)
            compiled[result.hash] = result

        return launch

    triton.JITFunction.__getitem__ = compile_only
    X, W = torch.zeros(1000, 1000), torch.zeros(64, 1000, dtype=torch.float64)
    report = {}
    for architecture in sys.argv[1:]:
        triton.runtime.driver.set_active(AbsentCard(int(architecture)))
        compiled.clear()
        launch_all(X, W)
        plain = len(compiled)
        for n_rows, count in ((1, 33), (999, 48), (4096, 130)):
            launch_all(torch.zeros(n_rows, 1000), W.new_zeros(count, 1000))
        for_other_sizes = len(compiled) - plain
        if architecture == "89":  # the deepest tiles, beside all the vectors in float64
            products.hebbian(seen(X.bfloat16().T, torch.float64, decoded=True), W)
        odd_width = len(compiled)
        if architecture == "90":
            products.hebbian(seen(torch.zeros(1000, 1030).bfloat16()), W.new_zeros(64, 1030))
        report[architecture] = {
            "for_other_sizes": for_other_sizes,
            "kernels": [
                {
                    "name": kernel.name,
                    "is_plain": place < plain,
                    "has_odd_width": place >= odd_width,
                    "shared": kernel.metadata.shared,
                    "ptx": kernel.asm["ptx"],
                    "ttgir": kernel.asm["ttgir"],
                }
                for place, kernel in enumerate(compiled.values())
            ],
        }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
