"""Fast Fourier transforms of any length, with NumPy's signs and scaling.

They transform the last axes. A complex tensor is a complex array, or floats with a last axis of 2,
as a new output is.
"""

from collections.abc import Callable

from cubist._native import FftScaling
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._complex import as_pairs

_Shape = tuple[int, ...]


def _transform(call: Call, input: Array, out: Array, shape: Callable[[_Shape], _Shape]) -> Array:
    source = call.input("input", input)
    call.output("out", as_pairs(out), lambda: Fresh(shape(source.shape), source.dtype))
    result = call.run()
    return result if out is None else out


def _half_spectrum(signal: _Shape) -> _Shape:
    return (*signal[:-1], *(n // 2 + 1 for n in signal[-1:]), 2)


def _even_signal(spectrum: _Shape) -> _Shape:
    return (*spectrum[:-2], *(2 * max(n - 1, 0) for n in spectrum[-2:-1]))


def fft(
    input: Array, out: Array = None, *, dimensions: int = 1, scaling: FftScaling | str = "backward"
) -> Array:
    """From complex to complex. The output may be the input."""
    call = Call("fft", dimensions=dimensions, scaling=scaling)
    return _transform(call, as_pairs(input), out, tuple)


def ifft(
    input: Array, out: Array = None, *, dimensions: int = 1, scaling: FftScaling | str = "backward"
) -> Array:
    """The inverse of `fft`."""
    call = Call("ifft", dimensions=dimensions, scaling=scaling)
    return _transform(call, as_pairs(input), out, tuple)


def rfft(
    input: Array, out: Array = None, *, dimensions: int = 1, scaling: FftScaling | str = "backward"
) -> Array:
    """From real `{..., n}` to the `n // 2 + 1` frequencies that are not redundant."""
    call = Call("rfft", dimensions=dimensions, scaling=scaling)
    return _transform(call, input, out, _half_spectrum)


def irfft(
    input: Array, out: Array = None, *, dimensions: int = 1, scaling: FftScaling | str = "backward"
) -> Array:
    """The inverse of `rfft`. The output's shape says whether `n` is odd; a new one's is even."""
    call = Call("irfft", dimensions=dimensions, scaling=scaling)
    return _transform(call, as_pairs(input), out, _even_signal)
