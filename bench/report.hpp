#pragma once

#include <string>
#include <vector>

#include "benchmark.hpp"

namespace cubist::bench {

struct Result {
  DeviceProperties device;
  Row row;
};

void print_heading(const DeviceProperties& device);
void print_row(const Row& row);
void print_json(const std::vector<Result>& results);

}  // namespace cubist::bench
