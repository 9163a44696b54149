"""The nominal GPU of the cost model: round figures for an H100, none of them fitted to a run."""

BYTES_PER_SECOND = 3e12
FLOAT64_FLOPS = 4e13
FLOAT16_FLOPS = 5e14
SECONDS_PER_LAUNCH = 1.5e-5  # from Python
SECONDS_PER_STEP = 25 * SECONDS_PER_LAUNCH  # Lanczos's algebra, and its one wait
# The eigenpairs of an m×m matrix take a·m + b·m³ seconds.
EIGEN_SECONDS_PER_ROW = 1.4e-5  # a
EIGEN_SECONDS_PER_CUBE = 1e-12  # b
