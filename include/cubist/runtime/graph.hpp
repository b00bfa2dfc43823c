#pragma once

/// @file
/// Capturing work once, and replaying it.

#include <cstddef>
#include <memory>

#include "cubist/export.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {
namespace runtime {
struct GraphState;
}

/// Launches, copies and writes that are queued again by one call: a CUDA graph, or a recorded
/// Vulkan command buffer. It keeps their buffers alive, and their scalars and grids as they were.
/// Copies of it share all that.
class CUBIST_API Graph {
 public:
  /// Stream capture: calls `queue_work`, and takes what it gives to the stream instead of running
  /// it. A call that would wait for that work, such as a read, throws `ErrorKind::capturing`; so
  /// does one on this thread's default stream that writes a buffer of the graph, or reads one of
  /// its results.
  template <class Function>
  [[nodiscard]] static Graph capture(const Stream& stream, const Function& queue_work) {
    return capture(
        stream, [](const void* function) { (*static_cast<const Function*>(function))(); },
        &queue_work);
  }

  // There is no empty state, so a move is a copy.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;
  ~Graph() = default;

  /// `cudaGraphLaunch`, on any stream of the same device, even one that is being captured.
  void replay(const Stream& stream) const;

 private:
  Graph() = default;
  static Graph capture(const Stream& stream, void (*call)(const void*), const void* function);

  std::shared_ptr<runtime::GraphState> state_;
};

}  // namespace cubist
