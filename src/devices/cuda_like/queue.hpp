#pragma once

#include <atomic>

#include "devices/cuda_like/connection.hpp"
#include "hal/queue.hpp"

namespace cubist::cuda_like {

/// One of the driver's streams.
class Queue : public hal::Queue {
 public:
  explicit Queue(const Connection& connection);

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override;
  void copy(const hal::Copy& copy) override;
  void clear(const hal::Clear& clear) override;

  /// Makes one of the driver's graphs, and runs nothing.
  std::unique_ptr<hal::Graph> capture(std::span<const hal::Command> commands);
  void replay(const hal::Graph& graph) override;

  std::unique_ptr<hal::Event> record(hal::Timing timing) override;
  void sync() override;
  void wait(hal::Event& event) override;
  void wait_for(hal::Queue& other) override;
  bool is_idle() override;

  [[nodiscard]] std::optional<void*> native() const override { return stream_.load(); }
  void borrow(std::optional<void*> native) override;
  [[nodiscard]] bool is_captured() const override;
  std::shared_ptr<hal::Event> end_of_owners_graph() override;

 private:
  void order(StreamHandle earlier, StreamHandle later) const;
  [[nodiscard]] StreamHandle stream_for_event(hal::Timing timing) const;

  const Connection& connection_;
  const Driver& api_;
  Owned<StreamHandle> own_;
  std::atomic<StreamHandle> stream_;
  /// A wait takes the event as it then stands, so one serves them all.
  Owned<EventHandle> baton_;
  /// Of the latest capture by an owner.
  std::uint64_t capture_id_ = 0;
  std::shared_ptr<hal::Event> graph_end_;
};

}  // namespace cubist::cuda_like
