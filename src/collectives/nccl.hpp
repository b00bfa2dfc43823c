#pragma once

#include <memory>

#include "collectives/call.hpp"
#include "collectives/ranks.hpp"

namespace cubist::collectives {

/// A communicator of NVIDIA's NCCL, which is opened at run time.
class Nccl {
 public:
  /// All ranks call this together, and all throw if one lacks the library.
  Nccl(const Ranks& ranks, const Device& device);

  /// False if it would have to reduce a type that NCCL lacks.
  [[nodiscard]] static bool can_run(const Call& call);
  void queue(const Call& call) const;

 private:
  struct Destroy {
    void operator()(void* communicator) const;
  };

  std::unique_ptr<void, Destroy> communicator_;
};

}  // namespace cubist::collectives
