#include "runtime/streams/device_log.hpp"

#include <cstdio>

#include "cubist/error.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist::runtime {
namespace {

namespace log = trace::log;
constexpr std::size_t word_bytes = sizeof(std::uint32_t);
static_assert(log::header_words * word_bytes % hal::allocation_alignment == 0);

std::uint64_t wide_at(std::span<const std::uint32_t> words, std::size_t low) {
  return words[low] | (std::uint64_t{words[low + 1]} << 32U);
}

[[noreturn]] void throw_overwritten() {
  throw Error(ErrorKind::check_failed,
              "the log of prints was overwritten, as by an unchecked launch that is out of range");
}

[[noreturn]] void throw_large_grid(std::span<const std::uint32_t> words) {
  throw Error(ErrorKind::limit_exceeded,
              "a launch did not run: its buffer gave a grid of {" + std::to_string(words[0]) +
                  ", " + std::to_string(words[1]) + ", " + std::to_string(words[2]) +
                  "} cubes of " + std::to_string(words[3]) +
                  " units, and such a grid must have fewer than 2^31 units");
}

void clear_header(StreamState& stream, const AnyBuffer& words) {
  stream.run({{writing(words)}}, [&](hal::Queue& queue) {
    queue.clear({detail::BufferAccess::place(words), log::header_words * word_bytes});
  });
}

std::vector<std::uint32_t> read(StreamState& stream, const AnyBuffer& buffer) {
  std::vector<std::uint32_t> words(buffer.size());
  if (!words.empty()) {
    stream.device().transfers().read(stream, buffer, std::as_writable_bytes(std::span(words)));
  }
  return words;
}

}  // namespace

DeviceLog::Channel DeviceLog::channel_for(const StreamState& stream, bool kernel_prints) {
  return kernel_prints ? prints : stream.number() % prints;
}

std::uint32_t DeviceLog::add_sites(const log::Sites& sites) {
  if (sites.sites.empty()) return 0;
  const Digest digest = KeyWriter(sites).digest();
  const std::scoped_lock lock(mutex_);
  const auto [first, is_new] = first_sites_.try_emplace(digest, sites_.size());
  if (is_new) {
    for (const log::Site& site : sites.sites) {
      sites_.push_back(
          {site.where + ": " + sites.kernel + ": ", site.types, {site.format, site.types}});
    }
  }
  return first->second;
}

// The streams' channels are made together: a later one may be first used in the user's own capture.
const AnyBuffer& DeviceLog::buffer(Channel channel) {
  if ((allocated_ & set_of(channel)) == 0) {
    channel == prints ? allocate(set_of(prints), log::total_words)
                      : allocate(~set_of(prints), log::header_words);
  }
  return channels_[channel].buffer;
}

void DeviceLog::allocate(Channels channels, std::size_t words_each) {
  const std::scoped_lock lock(allocating_);
  if ((allocated_ & channels) != 0) return;
  const std::size_t bytes_each = words_each * word_bytes;
  const auto count = static_cast<std::size_t>(std::popcount(channels));
  hal::Memory& memory =
      *memory_.emplace_back(deep([&] { return device_.backend().allocate(count * bytes_each); }));
  // On a stream of its own, so that no user of a channel has to wait for another.
  StreamState& stream = device_.streams().acquire();
  const Stream handle = detail::RuntimeAccess::handle(stream, true);
  stream.run({}, [&](hal::Queue& queue) {
    queue.clear({{&memory, 0}, count * log::header_words * word_bytes});
  });
  if (device_.backend().traits().queues == hal::Queues::concurrent) stream.sync();
  std::size_t offset = 0;
  for_each(channels, [&](Channel channel) {
    auto* part = new Allocation();
    part->owner = &device_;
    part->place = {&memory, std::exchange(offset, offset + bytes_each)};
    part->bytes = bytes_each;
    part->is_internal = true;
    channels_[channel].buffer = detail::BufferAccess::over(part, {Element::u32}, words_each);
  });
  allocated_ |= channels;
}

DeviceLog::Channels DeviceLog::channels_among(std::span<const Access> accesses) {
  Channels found = 0;
  for_each(allocated_, [&](Channel channel) {
    const Allocation* own = detail::BufferAccess::allocation(channels_[channel].buffer);
    if (std::ranges::count(accesses, own, &Access::allocation) != 0) found |= set_of(channel);
  });
  return found;
}

DeviceLog::Writing::Writing(DeviceLog& log, StreamState& stream, Channels channels)
    : log_(log), channels_(channels) {
  if (channels == 0) return;
  const bool is_replayed_unseen = stream.is_captured_by_owner();
  for_each(channels, [&](Channel channel) { log.channels_[channel].mutex.lock(); });
  const std::scoped_lock lock(log.mutex_);
  const Channels earlier = log.still_unread(stream.reports);
  for_each(channels & ~log.unread_,
           [&](Channel channel) { log.channels_[channel].unread_since = ++log.time_; });
  log.unread_ |= channels;
  if (is_replayed_unseen) log.always_unread_ |= channels;
  stream.reports = {earlier | channels, log.time_};
}

DeviceLog::Writing::~Writing() {
  for_each(channels_, [&](Channel channel) { log_.channels_[channel].mutex.unlock(); });
}

DeviceLog::Channels DeviceLog::still_unread(Dependence dependence) const {
  Channels unread = 0;
  for_each(dependence.channels & unread_, [&](Channel channel) {
    if (channels_[channel].unread_since <= dependence.time) unread |= set_of(channel);
  });
  return unread;
}

void DeviceLog::propagate_unread(Dependence& of_stream, std::span<const Access> accesses) {
  const std::scoped_lock lock(mutex_);
  Channels unread = still_unread(of_stream);
  for (const Access& access : accesses) unread |= still_unread(access.allocation->reports);
  of_stream = {unread, time_};
  for (const Access& access : accesses) {
    if (access.writes) access.allocation->reports = of_stream;
  }
}

DeviceLog::Channels DeviceLog::channels_of(const StreamState& stream) {
  if (unread_ == 0) return 0;
  const std::scoped_lock lock(mutex_);
  return still_unread(stream.reports) | (unread_ & set_of(prints)) | always_unread_;
}

std::span<const std::uint32_t> DeviceLog::format(std::span<const std::uint32_t> words,
                                                 std::string& text, bool with_heading) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (words.front() >= sites_.size()) throw_overwritten();
  const Site& site = sites_[words.front()];
  lock.unlock();
  words = words.subspan(1);
  std::vector<std::uint64_t> lanes;
  for (const Type type : site.types) {
    const std::size_t count = type.lane().bytes() > word_bytes ? 2 : 1;
    for (int lane = 0; lane < type.width; ++lane, words = words.subspan(count)) {
      if (words.size() < count) throw_overwritten();
      lanes.push_back(count == 2 ? wide_at(words, 0) : words.front());
    }
  }
  if (with_heading) text += site.heading;
  site.format.append_to(text, lanes);
  return words;
}

void DeviceLog::deliver(StreamState& stream, Channels channels) {
  // Prints come first, as they may explain an error.
  if ((channels & unread_ & set_of(prints)) != 0) deliver_one(stream, prints);
  for_each(channels & unread_ & ~set_of(prints),
           [&](Channel channel) { deliver_one(stream, channel); });
}

void DeviceLog::deliver_one(StreamState& stream, Channel channel) {
  const std::scoped_lock reading(channels_[channel].mutex);
  const AnyBuffer& buffer = channels_[channel].buffer;
  const std::vector<std::uint32_t> header = read(stream, buffer.subbuffer(0, log::header_words));
  const std::size_t used =
      std::min<std::size_t>(header[log::used_words], buffer.size() - log::header_words);
  const std::vector<std::uint32_t> entries =
      read(stream, buffer.subbuffer(log::header_words, used));
  const bool has_fault = header[log::has_fault] != 0;
  if (has_fault || used != 0) clear_header(stream, buffer);

  std::string text;
  for (std::span<const std::uint32_t> rest = entries;
       !rest.empty() && used - rest.size() < log::capacity_words;) {
    text.clear();
    rest = format(rest, text, false);
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  if (used != 0) std::fflush(stdout);
  {
    // Not earlier: another thread's sync must not return before its lines are out.
    const std::scoped_lock lock(mutex_);
    unread_ &= ~set_of(channel) | always_unread_;
  }

  const std::uint64_t lost = wide_at(header, log::lost_prints);
  if (lost != 0) {
    warn(device_.options(), std::to_string(lost) + " prints were lost, because the log holds " +
                                std::to_string((log::capacity_words * word_bytes) >> 20U) +
                                " MB between syncs");
  }
  if (!has_fault) return;
  if (header[log::fault_site] == grid_site) {
    throw_large_grid(std::span(header).subspan(log::fault_values));
  }
  text.clear();
  format(std::span(header).subspan(log::fault_site), text, true);
  throw Error(ErrorKind::check_failed, text);
}

}  // namespace cubist::runtime
