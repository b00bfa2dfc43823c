#pragma once

#include "cubist/runtime/grid.hpp"
#include "devices/cuda_like/driver.hpp"

namespace cubist::cuda_like {

/// Makes a context current while it lives. A thread that had none keeps it, which spares every
/// later call a switch.
class CurrentContext {
 public:
  CurrentContext(const Driver& api, Context context) : api_(api) {
    api.get_context(&previous_);
    if (previous_ == context) {
      previous_ = nullptr;
    } else {
      api.set_context(context);  // if it fails, so does the call that needs it
    }
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (previous_ != nullptr) api_.set_context(previous_);
  }

 private:
  const Driver& api_;
  Context previous_ = nullptr;
};

/// A GPU's primary context, which lasts as long as the process.
struct Connection {
  const Driver& api;
  Context context = nullptr;
  Extent max_cubes{};

  [[nodiscard]] CurrentContext enter() const { return {api, context}; }

  struct Relaxed {
    CurrentContext current;
    RelaxedCapture mode;
  };
  /// For any call but one that only queues work.
  [[nodiscard]] Relaxed enter_relaxed() const { return {enter(), RelaxedCapture(api)}; }
};

}  // namespace cubist::cuda_like
