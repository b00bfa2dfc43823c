#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/fork.hpp"
#include "base/print_format.hpp"
#include "hal/device.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/memory/allocation.hpp"
#include "trace/record/log.hpp"

namespace cubist::runtime {

class DeviceState;
class StreamState;

/// The host's end of one device's log; see trace/record/log.hpp. Thread-safe. It takes no memory on
/// the device until a kernel uses it.
///
/// Kernels that print share one *channel*, which keeps their order. One that can only fail writes
/// to its stream's channel, a bare header, so that streams do not wait for each other.
class DeviceLog {
 public:
  /// The site of an `IndirectGrid` that is too large. Its values are four words: the cubes along
  /// each axis, and the units in one.
  static constexpr std::uint32_t grid_site = UINT32_MAX;

  using Channel = unsigned;
  using Channels = std::uint64_t;  ///< A bit for each.
  static constexpr Channel prints = 63;
  static constexpr Channels all_channels = ~Channels{0};
  static constexpr Channels set_of(Channel channel) { return Channels{1} << channel; }
  static void for_each(Channels channels, const auto& visit) {
    for (; channels != 0; channels &= channels - 1) visit(Channel(std::countr_zero(channels)));
  }
  static Channel channel_for(const StreamState& stream, bool kernel_prints);

  explicit DeviceLog(DeviceState& device) : device_(device) {}

  /// Gives the number of the first.
  std::uint32_t add_sites(const trace::log::Sites& sites);
  const AnyBuffer& buffer(Channel channel);
  [[nodiscard]] Channels channels_among(std::span<const Access> accesses);

  /// Work that writes to some channels must be queued while this lives.
  class Writing {
   public:
    Writing(DeviceLog& log, StreamState& stream, Channels channels);
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;
    ~Writing();

   private:
    DeviceLog& log_;
    Channels channels_;
  };

  /// For each command: a stream's work depends on what it reads, and what it writes on the stream.
  void propagate(Dependence& of_stream, std::span<const Access> accesses) {
    if ((unread_.load(std::memory_order_relaxed) & ~set_of(prints)) != 0) {
      propagate_unread(of_stream, accesses);
    }
  }
  /// The unread ones that a wait for this stream is to deliver.
  [[nodiscard]] Channels channels_of(const StreamState& stream);

  /// Writes what earlier launches printed to standard output, then throws their first error. Either
  /// happens once.
  void deliver(StreamState& stream, Channels channels);

 private:
  struct Site {
    std::string heading;
    std::vector<Type> types;
    base::PrintFormat format;
  };
  struct ChannelState {
    /// Keeps launches from coming between reading the channel and clearing it.
    base::Watched<std::mutex> mutex;
    AnyBuffer buffer;
    std::uint64_t unread_since = 0;
  };

  void allocate(Channels channels, std::size_t words_each);
  void propagate_unread(Dependence& of_stream, std::span<const Access> accesses);
  [[nodiscard]] Channels still_unread(Dependence dependence) const;
  void deliver_one(StreamState& stream, Channel channel);
  /// Appends the text of the entry that `words` start with, and gives the words after it.
  std::span<const std::uint32_t> format(std::span<const std::uint32_t> words, std::string& text,
                                        bool with_heading);

  DeviceState& device_;
  std::array<ChannelState, prints + 1> channels_;
  base::Watched<std::mutex> allocating_;
  std::atomic<Channels> allocated_ = 0;
  std::vector<std::unique_ptr<hal::Memory>> memory_;

  /// Guards the rest, and every `Dependence`. Nothing is locked under it.
  base::Watched<std::mutex> mutex_;
  std::atomic<Channels> unread_ = 0;
  Channels always_unread_ = 0;  ///< Written by a graph of the user's own, at any time.
  std::uint64_t time_ = 0;
  std::deque<Site> sites_;
  std::map<Digest, std::uint32_t> first_sites_;
};

}  // namespace cubist::runtime
