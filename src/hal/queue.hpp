#pragma once

// The work that a backend does, and the queues that it does it on.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cubist/runtime/grid.hpp"
#include "trace/record/log.hpp"

namespace cubist::hal {

/// One allocation of the driver's. Unless the device has `Queues::concurrent`, it may be destroyed
/// while queued work uses it.
class Memory {
 public:
  virtual ~Memory() = default;

  std::uint64_t address = 0;  ///< As kernels see it; 0 if they take no addresses.
  std::byte* host = nullptr;  ///< Null unless the host can reach it.
};

struct Place {
  Memory* memory = nullptr;
  std::size_t offset = 0;

  [[nodiscard]] std::uint64_t address() const { return memory->address + offset; }
  [[nodiscard]] std::byte* host() const { return memory->host + offset; }
};

/// A loaded kernel. It is destroyed only when no queued work and no graph uses it.
class Kernel : public std::enable_shared_from_this<Kernel> {
 public:
  virtual ~Kernel() = default;

  std::string name;
  /// If there are log sites, each dispatch ends in the log's hidden arguments.
  trace::log::Sites log;
};

struct Binding {
  Memory* memory;  ///< Null for an empty buffer.
  std::size_t offset_bytes;
  std::size_t length;  ///< In elements of the parameter's type.
  std::size_t bytes;
};

/// Of the first element; 0 for an empty buffer.
inline std::uint64_t address_of(const Binding& buffer) {
  return buffer.memory == nullptr ? 0 : buffer.memory->address + buffer.offset_bytes;
}

/// One launch. No axis of `cubes` is 0; the spans follow the kernel's parameters.
struct Dispatch {
  Extent cubes;
  std::span<const Binding> buffers;
  std::span<const std::uint64_t> scalars;
  /// Only for an `ImmediateQueue`: three words that replace `cubes` when the launch runs.
  Place cubes_at{};
};

struct Launch {
  const Kernel* kernel;
  Extent cubes;
  std::vector<Binding> buffers;
  std::vector<std::uint64_t> scalars;
  Place cubes_at;

  [[nodiscard]] Dispatch dispatch() const { return {cubes, buffers, scalars, cubes_at}; }
};

/// Between ranges that do not overlap. Offsets and sizes are multiples of `Traits::copy_granule`.
struct Copy {
  Place from;
  Place to;
  std::size_t bytes;
};

/// Its offset and size are multiples of `Traits::clear_granule`.
struct Clear {
  Place place;
  std::size_t bytes;
};

using Command = std::variant<Launch, Copy, Clear>;

/// What a graph can hold. No size is 0.
class Commands {
 public:
  virtual ~Commands() = default;

  /// Allocates nothing on the heap in the usual case.
  virtual void launch(const Kernel& kernel, const Dispatch& dispatch) = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void clear(const Clear& clear) = 0;

  void run(std::span<const Command> commands);
};

/// Commands in the form that replays fastest. It may be destroyed while a replay is queued.
class Graph {
 public:
  virtual ~Graph() = default;

  std::vector<Command> commands;  ///< Unless the driver has its own form.
};

/// A point in a queue's work. Any thread may use it, and destroy it at any time.
class Event {
 public:
  virtual ~Event() = default;

  /// Starts the work before it, if that is still being batched, and does not wait.
  virtual bool is_done() = 0;
  virtual void wait() = 0;
  /// Both are timed, done, and of one device.
  virtual double seconds_since(Event& start) = 0;
};

enum class Timing : std::uint8_t { off, on };

/// Work takes effect in the order of the calls. A queue lives as long as its device. One that
/// streams share locks itself; otherwise only `sync` and `is_idle` may overlap with other calls.
class Queue : public Commands {
 public:
  virtual void replay(const Graph& graph) { run(graph.commands); }

  /// For a device that does not stage its transfers. They are done with the host's bytes on return.
  virtual void write(Place to, std::span<const std::byte> bytes);
  virtual void read(Place from, std::span<std::byte> bytes);

  virtual std::unique_ptr<Event> record(Timing timing) = 0;
  virtual void sync() = 0;

  // The rest matters only to `Queues::concurrent`.

  /// Later work waits for an event of this device; or for all that another queue has been given.
  virtual void wait(Event& /*event*/) {}
  virtual void wait_for(Queue& /*other*/) {}
  virtual bool is_idle() { return true; }

  /// The driver's handle, if users can do anything with it.
  [[nodiscard]] virtual std::optional<void*> native() const { return std::nullopt; }
  /// Goes on, in order, on a handle of the user's; or on its own again.
  virtual void borrow(std::optional<void*> /*native*/) {}
  /// Whether the owner of a borrowed handle is capturing it.
  [[nodiscard]] virtual bool is_captured() const { return false; }
  /// Done once the graph of that capture has been destroyed, and has finished running. It is the
  /// same object throughout one capture, and null outside any.
  virtual std::shared_ptr<Event> end_of_owners_graph() { return nullptr; }
};

/// For a device whose work is done when a call returns.
class ImmediateQueue : public Queue {
 public:
  void launch(const Kernel& kernel, const Dispatch& dispatch) final;
  std::unique_ptr<Event> record(Timing timing) final;

 private:
  virtual void run_cubes(const Kernel& kernel, const Dispatch& dispatch) = 0;
};

/// An event that is done, at this moment by the host's clock.
std::unique_ptr<Event> event_on_host();

}  // namespace cubist::hal
