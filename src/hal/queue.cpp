#include "hal/queue.hpp"

#include <array>
#include <chrono>
#include <cstring>

#include "hal/host_copy.hpp"

namespace cubist::hal {
namespace {

class HostEvent : public Event {
 public:
  bool is_done() override { return true; }
  void wait() override {}
  double seconds_since(Event& start) override {
    return std::chrono::duration<double>(time_ - static_cast<HostEvent&>(start).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

void Commands::run(std::span<const Command> commands) {
  for (const Command& command : commands) {
    if (const auto* one = std::get_if<Launch>(&command)) launch(*one->kernel, one->dispatch());
    if (const auto* one = std::get_if<Copy>(&command)) copy(*one);
    if (const auto* one = std::get_if<Clear>(&command)) clear(*one);
  }
}

void Queue::write(Place to, std::span<const std::byte> bytes) {
  copy_on_host(bytes.data(), to.host(), bytes.size());
}

void Queue::read(Place from, std::span<std::byte> bytes) {
  copy_on_host(from.host(), bytes.data(), bytes.size());
}

void ImmediateQueue::launch(const Kernel& kernel, const Dispatch& dispatch) {
  Dispatch direct = dispatch;
  if (dispatch.cubes_at.memory != nullptr) {
    std::array<std::uint32_t, 3> cubes{};
    std::memcpy(cubes.data(), dispatch.cubes_at.host(), sizeof cubes);
    direct.cubes = {cubes[0], cubes[1], cubes[2]};
  }
  if (direct.cubes.volume() != 0) run_cubes(kernel, direct);
}

std::unique_ptr<Event> ImmediateQueue::record(Timing /*timing*/) { return event_on_host(); }

std::unique_ptr<Event> event_on_host() { return std::make_unique<HostEvent>(); }

}  // namespace cubist::hal
