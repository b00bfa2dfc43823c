#pragma once

// What the benchmarks of the library's families share.

#include <algorithm>
#include <initializer_list>

#include <cubist/kernels.hpp>
#include <cubist/runtime/tuner.hpp>

#include "algorithms.hpp"
#include "random_tensor.hpp"
#include "timing.hpp"

namespace cubist::bench {

/// Our side of a comparison.
struct Entrant {
  std::function<void()> run;    ///< It only queues.
  std::function<void()> check;  ///< Throws unless the result is right.
};

/// Tunes it, runs it and checks it.
void prepare(const Entrant& ours);

/// Beside one of the cases of `inputs/torch_peer.py`, on the same GPU or on the CPU.
Times beside_torch(const Device& device, const std::string& name,
                   const std::vector<std::int64_t>& sizes, const Entrant& ours);
/// Beside a copy that reads and writes so many bytes in all.
Row beside_copy(const Device& device, std::string name, double bytes, const Entrant& ours,
                double target);

/// Adds the rows' geometric mean.
void add_mean(std::vector<Row>& rows, std::string name, double target);

/// The target of a row that has one only on `cuda`.
double on_cuda(const Device& device, double target);
/// The 16-bit float that the device multiplies fastest, or `F32` if it has none.
Type fastest_float(const Device& device);
/// As `torch_peer.py` numbers it.
std::int64_t torch_number(Type type);

bool register_family(const std::string& name, std::initializer_list<const char*> backends,
                     std::vector<Row> (*run)(const Device&)) noexcept;

}  // namespace cubist::bench
