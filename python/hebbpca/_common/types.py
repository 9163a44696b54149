"""Names for the types that recur."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A NumPy array, a SciPy sparse matrix, or an array of another library.
AnyArray: TypeAlias = Any
