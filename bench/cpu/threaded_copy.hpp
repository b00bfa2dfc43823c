#pragma once

#include <cstring>
#include <vector>

#include <oneapi/tbb/parallel_for.h>

#include "data.hpp"

namespace cubist::bench {

/// The speed of the host's memory. Making one checks it; calling it copies once more.
class ThreadedCopy {
 public:
  static constexpr const char* name = "memcpy on all threads";

  explicit ThreadedCopy(std::size_t floats) : source_(random_floats(floats, 1)), copy_(floats) {
    (*this)();
    require_close("the copy", copy_, 0, [&](std::size_t i) { return source_[i]; });
  }

  /// Read and written.
  [[nodiscard]] double bytes() const {
    return 2.0 * static_cast<double>(source_.size()) * sizeof(float);
  }

  void operator()() {
    const auto copy_part = [&](const tbb::blocked_range<std::size_t>& part) {
      std::memcpy(&copy_[part.begin()], &source_[part.begin()], part.size() * sizeof(float));
    };
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, source_.size()), copy_part,
                      tbb::static_partitioner());
  }

 private:
  std::vector<float> source_;
  std::vector<float> copy_;
};

}  // namespace cubist::bench
