#pragma once

/// @file
/// The kernel library. Each header may also be included by itself.

#include "cubist/kernels/attention.hpp"
#include "cubist/kernels/box_writer.hpp"
#include "cubist/kernels/convolution.hpp"
#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/fft.hpp"
#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/histogram.hpp"
#include "cubist/kernels/irregular.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/kernels/matmul.hpp"
#include "cubist/kernels/normalize.hpp"
#include "cubist/kernels/quantize.hpp"
#include "cubist/kernels/random.hpp"
#include "cubist/kernels/reduce.hpp"
#include "cubist/kernels/register_tile.hpp"
#include "cubist/kernels/resample.hpp"
#include "cubist/kernels/sample.hpp"
#include "cubist/kernels/sort.hpp"
#include "cubist/kernels/stage_ring.hpp"
#include "cubist/kernels/tile_stream.hpp"
