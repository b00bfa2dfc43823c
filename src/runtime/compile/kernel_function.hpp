#pragma once

#include <span>
#include <utility>

#include "base/float_environment.hpp"
#include "cubist/detail/arguments.hpp"
#include "trace/recorder.hpp"

namespace cubist::runtime {

/// The host code of one launch's kernel.
struct KernelFunction {
  const detail::KernelCall& call;
  std::span<const void* const> entries;  ///< Its own, and those of the functors that it is given.
  bool is_vouched_for = false;           ///< See `detail::vouch_for_host_state`.

  trace::Record record(trace::Signature signature, const Target& target, trace::Sampling sampling,
                       trace::HostCode* code = nullptr) const {
    const base::DefaultFloatEnvironment environment;  // for the function's own host arithmetic
    return trace::Recorder(std::move(signature), target, sampling)
        .record([&] { call.run(call.arguments); }, code);
  }
};

}  // namespace cubist::runtime
