"""Default JAX arrays, which have no float64, on each of their routes.

Once JAX has started, it warns at every fork, so test_other_libraries.py runs this apart.
"""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental import sparse
from numpy.testing import assert_allclose

import hebbpca._gpu.opening
import hebbpca._rows.opening
from hebbpca import HebbianPCA
from oracles import assert_matches, decaying, reference

X = (decaying(60, 12, 0.6) * 100).astype(np.float32)


def check(held, route, dense=None):
    dense = held if dense is None else dense
    rows = np.asarray(dense, np.float64)
    assert type(hebbpca._rows.opening.open_batch(held, None, 1)).__name__ == route
    model = HebbianPCA(2).fit(held, sample_weight=jnp.ones(len(rows)))
    assert_matches(model, reference(rows), 1e-4)
    for method in (model.transform, model.reconstruction_error):
        result = method(held)
        assert isinstance(result, jax.Array)
        assert (result.dtype, result.devices()) == (jnp.float32, dense.devices())
        assert_allclose(result, method(rows), rtol=1e-4, atol=1e-3)
    assert isinstance(model.transform(lambda: iter([held, held])), jax.Array)
    assert not jax.config.jax_enable_x64


def main():
    jax.config.update("jax_disable_most_optimizations", True)  # it compiles each operation
    on_cpu, held = jax.device_put(X, jax.devices("cpu")[0]), jnp.asarray(X)
    check(on_cpu, "HostJaxBatch")
    check(on_cpu.astype(jnp.int32), "HostJaxBatch")
    csr = scipy.sparse.csr_array(X)
    padded = (jnp.asarray(np.append(part, part[:5])) for part in (csr.data, csr.indices))
    check(sparse.BCSR((*padded, jnp.asarray(csr.indptr)), shape=X.shape), "SparseBatch", held)

    has_kernels = hebbpca._gpu.opening.has_kernels
    hebbpca._gpu.opening.is_read_by_host = lambda *_: False
    hebbpca._gpu.opening.has_kernels = lambda X: False
    check(held.astype(jnp.int32), "ArrayBatch")
    is_on_gpu = jax.default_backend() == "gpu"
    hebbpca._gpu.opening.has_kernels = has_kernels if is_on_gpu else lambda X: True
    check(held.astype(jnp.bfloat16), "FusedBatch")


if __name__ == "__main__":
    main()
