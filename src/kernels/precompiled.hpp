#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "cubist/cubist.hpp"
#include "cubist/lang/function.hpp"
