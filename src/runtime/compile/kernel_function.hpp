#pragma once

#include <optional>
#include <span>
#include <utility>

#include "base/float_environment.hpp"
#include "cubist/detail/arguments.hpp"
#include "trace/recorder.hpp"
#include "trace/search/host_code.hpp"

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

  struct Searched {
    trace::Record record;
    std::optional<trace::HostCode> code;  ///< Nothing if the function is vouched for.
  };
  /// The first recording, which also looks for host state unless someone answers for it.
  [[nodiscard]] Searched record_and_search(trace::Signature signature, const Target& target,
                                           bool is_thorough = false) const {
    if (is_vouched_for) return {record(std::move(signature), target, trace::no_sampling), {}};
    trace::HostCode code(entries);
    const trace::Sampling sampling = is_thorough         ? trace::thorough_sampling
                                     : code.is_cubists() ? trace::no_sampling
                                                         : trace::usual_sampling;
    return {record(std::move(signature), target, sampling, &code), std::move(code)};
  }
};

}  // namespace cubist::runtime
