#pragma once

#include <cstddef>

namespace cubist::bench {

/// How many times this thread has taken memory from the heap, through `new` or through `malloc`.
std::size_t heap_allocations();

}  // namespace cubist::bench
