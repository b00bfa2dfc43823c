#include "runtime/device_log.hpp"

#include <cstdio>

#include "cubist/error.hpp"
#include "runtime/device_state.hpp"

namespace cubist::runtime {
namespace {

namespace log = trace::log;
constexpr std::size_t word_bytes = sizeof(std::uint32_t);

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

}  // namespace

std::unique_lock<std::mutex> DeviceLog::expect_news() {
  std::unique_lock lock(mutex_);
  may_hold_news_ = true;
  return lock;
}

const AnyBuffer& DeviceLog::buffer(StreamState& stream) {
  if (buffer_.size() != 0) return buffer_;
  constexpr std::size_t bytes = log::total_words * word_bytes;
  const AnyBuffer words = detail::BufferAccess::over(
      new LoneAllocation(&device_, device_.backend().allocate(bytes), bytes), {Element::u32},
      log::total_words);
  clear_header(stream, words);
  return buffer_ = words;
}

void DeviceLog::clear_header(StreamState& stream, const AnyBuffer& words) {
  stream.run({{writing(words)}}, [&](hal::Queue& queue) {
    queue.clear({detail::BufferAccess::place(words), log::header_words * word_bytes});
  });
}

std::uint32_t DeviceLog::first_site(const hal::Kernel& kernel) {
  const auto [first, is_new] = first_sites_.try_emplace(&kernel, sites_.size());
  if (is_new) {
    for (const log::Site& source : kernel.log.sites) {
      sites_.push_back({kernel.log.kernel, source, {source.format, source.types}});
    }
  }
  return first->second;
}

bool DeviceLog::is_among(std::span<const Access> accesses) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count(accesses, writing(buffer_).allocation, &Access::allocation) != 0;
}

std::vector<std::uint32_t> DeviceLog::read(StreamState& stream, std::size_t first,
                                           std::size_t count) const {
  std::vector<std::uint32_t> words(count);
  if (count != 0) {
    device_.transfers().read(stream, buffer_.subbuffer(first, count),
                             std::as_writable_bytes(std::span(words)));
  }
  return words;
}

const DeviceLog::Site& DeviceLog::site(std::uint32_t number) const {
  if (number >= sites_.size()) throw_overwritten();
  return sites_[number];
}

void DeviceLog::print(std::span<const std::uint32_t> entries) const {
  std::string text;
  std::vector<std::uint64_t> lanes;
  for (std::size_t next = 0; next < std::min<std::size_t>(entries.size(), log::capacity_words);) {
    const Site& entry = site(entries[next++]);
    lanes.clear();
    for (const Type type : entry.source.types) {
      const std::size_t words = type.lane().bytes() > word_bytes ? 2 : 1;
      for (int lane = 0; lane < type.width; ++lane, next += words) {
        if (next + words > entries.size()) throw_overwritten();
        lanes.push_back(words == 2 ? wide_at(entries, next) : entries[next]);
      }
    }
    text.clear();
    entry.format.append_to(text, lanes);
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  std::fflush(stdout);
}

void DeviceLog::deliver(StreamState& stream) {
  if (!may_hold_news_) return;
  const std::scoped_lock lock(mutex_);
  if (buffer_.size() == 0) return;
  const std::vector<std::uint32_t> header = read(stream, 0, log::header_words);
  const std::vector<std::uint32_t> entries =
      read(stream, log::header_words,
           std::min(header[log::used_words], log::total_words - log::header_words));
  const bool has_fault = header[log::has_fault] != 0;
  if (has_fault || !entries.empty()) clear_header(stream, buffer_);
  print(entries);
  // Not earlier: another thread's sync must not return before its lines are out.
  may_hold_news_ = false;

  const std::uint64_t lost = wide_at(header, log::lost_prints);
  if (lost != 0 && device_.options().log != LogLevel::off) {
    std::fprintf(stderr,
                 "cubist: %s prints were lost, because the log holds %zu MB between syncs\n",
                 std::to_string(lost).c_str(), (log::capacity_words * word_bytes) >> 20U);
  }
  if (has_fault) {
    if (header[log::fault_site] == grid_site)
      throw_large_grid(std::span(header).subspan(log::fault_index));
    const Site& fault = site(header[log::fault_site]);
    std::string message = fault.source.where + ": " + fault.kernel + ": ";
    fault.format.append_to(
        message, {{wide_at(header, log::fault_index), wide_at(header, log::fault_length)}});
    throw Error(ErrorKind::check_failed, message);
  }
}

}  // namespace cubist::runtime
