"""scikit-learn's `KernelPCA`. In this folder alone, a kernel is its function k(x, y)."""
