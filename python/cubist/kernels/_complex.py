"""Complex arrays as the library takes them, with a last axis of 2."""

import sys

from cubist.kernels._call import Array


def as_pairs(array: Array) -> Array:
    """A view of NumPy's, CuPy's or PyTorch's complex array. Anything else stays as it is."""
    dtype = getattr(array, "dtype", None)
    if getattr(dtype, "is_complex", False):
        return sys.modules["torch"].view_as_real(array)
    if getattr(dtype, "kind", None) == "c" and hasattr(array, "flags"):
        return array[..., None].view(array.real.dtype)
    return array
