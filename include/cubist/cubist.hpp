#pragma once

// All of Cubist: the kernel language and the host runtime.

#include <cmath>

#include "cubist/error.hpp"
#include "cubist/lang/array.hpp"
#include "cubist/lang/atomic.hpp"
#include "cubist/lang/cast.hpp"
#include "cubist/lang/comptime.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/divisor.hpp"
#include "cubist/lang/float_parts.hpp"
#include "cubist/lang/layout.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/math_mode.hpp"
#include "cubist/lang/optional.hpp"
#include "cubist/lang/plane.hpp"
#include "cubist/lang/position.hpp"
#include "cubist/lang/print.hpp"
#include "cubist/lang/scalar.hpp"
#include "cubist/lang/slice.hpp"
#include "cubist/lang/sync.hpp"
#include "cubist/lang/tensor.hpp"
#include "cubist/lang/vec.hpp"
#include "cubist/lang/view.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/device.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/runtime/launch.hpp"
#include "cubist/runtime/stream.hpp"
#include "cubist/target.hpp"
