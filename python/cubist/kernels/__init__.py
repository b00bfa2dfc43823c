"""The kernel library.

A call takes any library's arrays, and runs where a kernel with those arrays would. It returns its
output. Where that is optional and left out, it is a new `Buffer` on the call's device.
"""

from cubist._native import (
    FftScaling,
    Interpolation,
    OutOfRange,
    Pooling,
    Reduction,
    Storage,
    Update,
)
from cubist.kernels._attention import (
    AttentionOptions,
    attention,
    attention_algorithms,
    attention_backward,
    attention_backward_algorithms,
)
from cubist.kernels._convolution import (
    ConvolutionOptions,
    channels_first,
    convolution_algorithms,
    convolution_shape,
    convolve,
    convolve_input_gradient,
    convolve_weight_gradient,
)
from cubist.kernels._cube import Scanned, cube_prefix_sums, cube_reduce, cube_scan, cube_sum
from cubist.kernels._fft import fft, ifft, irfft, rfft
from cubist.kernels._gather import gather, scatter
from cubist.kernels._histogram import histogram
from cubist.kernels._irregular import CsrMatrix, compact, nonzero, spmv, unique
from cubist.kernels._map import cast, contiguous, copy, fill, map, permute
from cubist.kernels._matmul import (
    MatmulOptions,
    complex_matmul,
    grouped_matmul,
    matmul,
    matmul_algorithms,
    pack_weights,
)
from cubist.kernels._normalize import (
    NormOptions,
    cross_entropy,
    layer_norm,
    layer_norm_backward,
    rms_norm,
    rms_norm_backward,
    softmax,
    softmax_backward,
)
from cubist.kernels._quantize import QuantizedTensor, bits_of, decode, dequantize, encode, quantize
from cubist.kernels._random import (
    DeviceRandomSource,
    RandomSource,
    philox,
    random_bits,
    random_normal,
    random_uniform,
    sample,
)
from cubist.kernels._reduce import Operator, reduce, scan, segmented_reduce
from cubist.kernels._resample import (
    PoolOptions,
    interpolate,
    interpolate_backward,
    pool,
    pool_backward,
)
from cubist.kernels._sort import argsort, sort, sort_pairs, top_k

__all__ = [
    "AttentionOptions",
    "ConvolutionOptions",
    "CsrMatrix",
    "DeviceRandomSource",
    "FftScaling",
    "Interpolation",
    "MatmulOptions",
    "NormOptions",
    "Operator",
    "OutOfRange",
    "PoolOptions",
    "Pooling",
    "QuantizedTensor",
    "RandomSource",
    "Reduction",
    "Scanned",
    "Storage",
    "Update",
    "argsort",
    "attention",
    "attention_algorithms",
    "attention_backward",
    "attention_backward_algorithms",
    "bits_of",
    "cast",
    "channels_first",
    "compact",
    "complex_matmul",
    "contiguous",
    "convolution_algorithms",
    "convolution_shape",
    "convolve",
    "convolve_input_gradient",
    "convolve_weight_gradient",
    "copy",
    "cross_entropy",
    "cube_prefix_sums",
    "cube_reduce",
    "cube_scan",
    "cube_sum",
    "decode",
    "dequantize",
    "encode",
    "fft",
    "fill",
    "gather",
    "grouped_matmul",
    "histogram",
    "ifft",
    "interpolate",
    "interpolate_backward",
    "irfft",
    "layer_norm",
    "layer_norm_backward",
    "map",
    "matmul",
    "matmul_algorithms",
    "nonzero",
    "pack_weights",
    "permute",
    "philox",
    "pool",
    "pool_backward",
    "quantize",
    "random_bits",
    "random_normal",
    "random_uniform",
    "reduce",
    "rfft",
    "rms_norm",
    "rms_norm_backward",
    "sample",
    "scan",
    "scatter",
    "segmented_reduce",
    "softmax",
    "softmax_backward",
    "sort",
    "sort_pairs",
    "spmv",
    "top_k",
    "unique",
]
