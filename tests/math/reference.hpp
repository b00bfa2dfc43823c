#pragma once

// Arguments that find a function's faults, and MPFR's results for them.

#include <cstddef>
#include <vector>

#include "math/functions.hpp"

namespace cubist::test {

/// Zeros, infinities, NaN, the format's limits and small numbers, each with each.
Arguments special_arguments(Element element);
/// Those, the neighbours of places where the function changes its method, and random others.
Arguments probing_arguments(const Function& function, Element element, std::size_t random_count);
/// Random ones in the function's usual interval.
Arguments usual_arguments(const Function& function, Element element, std::size_t count);

/// To 64 bits, with room in the exponent for what overflows F64.
std::vector<long double> reference_results(const Function& function, const Arguments& arguments);

/// The distance in ULP of `exact`, or of `floor` if that is larger. Infinity counts as the next
/// power of two after the largest float.
double ulp_error(Element element, double result, long double exact, long double floor = 0);

/// The largest error of one function on `count` random arguments.
using Measure = double (*)(const Device& device, std::size_t position, Element element,
                           std::size_t count);
/// Measures in F32 and F64. If `CUBIST_MATH_SAMPLES` replaces the count, prints a table.
void measure_every_function(const Device& device, std::size_t usual_count, Measure measure);

}  // namespace cubist::test
