#pragma once

// The objects behind the stand-in's handles. It serves one thread at a time.

#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "hip/stand_in/model.hpp"

namespace cubist::test::stand_in {

using Work = std::function<void()>;

/// Work that runs as late as it may, so that a missing wait shows.
struct Timeline {
  std::deque<Work> queued;
  std::size_t finished = 0;

  [[nodiscard]] std::size_t end() const { return finished + queued.size(); }
  void run_until(std::size_t position) {
    for (; finished < position; ++finished) {
      const Work next = std::move(queued.front());
      queued.pop_front();
      next();
    }
  }
};

struct Graph {
  std::vector<Work> nodes;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct Stream {
  int gpu = 0;
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  std::unique_ptr<Graph> capture{};
  hipStreamCaptureMode mode{};
  bool is_capture_ruined = false;
  std::uint64_t capture_id = 0;
};

inline thread_local int current_gpu = 0;

/// Keeps the error for `hipGetLastError`, as ROCm 7 does.
hipError_t refuse(hipError_t error);
inline bool is_at_least(int major, int minor) {
  return hip_stand_in().version >= (major * 10'000'000) + (minor * 100'000);
}

/// Null for a handle that is no stream.
Stream* find_stream(hipStream_t handle);
/// Into the stream's capture, if it has one. The stream must be of the current GPU.
hipError_t enqueue(hipStream_t handle, Work work);
/// Whether a capture in the global mode forbids this thread to allocate or wait. It is then ruined.
bool breaks_a_capture();
void finish_all_work();

}  // namespace cubist::test::stand_in
