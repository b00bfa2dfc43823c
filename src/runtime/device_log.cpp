#include "runtime/device_log.hpp"

#include <cstdio>

#include "cubist/error.hpp"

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

}  // namespace

void DeviceLog::launch(const hal::Kernel& kernel, Extent cubes, std::vector<hal::Binding>& buffers,
                       std::vector<std::uint64_t>& scalars) {
  const std::scoped_lock lock(mutex_);
  if (memory_ == nullptr) {
    auto memory = backend_.allocate(log::total_words * word_bytes);
    backend_.fill_with_zeros(*memory, log::header_words * word_bytes);
    memory_ = std::move(memory);
  }
  const auto [first_site, is_new] = first_sites_.try_emplace(&kernel, sites_.size());
  if (is_new) {
    for (const log::Site& source : kernel.log.sites) {
      sites_.push_back({kernel.log.kernel, source, {source.format, source.types}});
    }
  }
  buffers.push_back({memory_.get(), 0, log::total_words});
  scalars.push_back(first_site->second);
  may_hold_news_ = true;
  backend_.launch(kernel, {cubes, buffers, scalars});
}

std::vector<std::uint32_t> DeviceLog::read(std::size_t first, std::size_t count) const {
  std::vector<std::uint32_t> words(count);
  if (count != 0) {
    backend_.read(*memory_, first * word_bytes, std::as_writable_bytes(std::span(words)));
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

void DeviceLog::deliver() {
  if (!may_hold_news_) return;
  const std::scoped_lock lock(mutex_);
  const std::vector<std::uint32_t> header = read(0, log::header_words);
  const std::vector<std::uint32_t> entries = read(
      log::header_words, std::min(header[log::used_words], log::total_words - log::header_words));
  const bool has_fault = header[log::has_fault] != 0;
  if (has_fault || !entries.empty()) {
    backend_.fill_with_zeros(*memory_, log::header_words * word_bytes);
  }
  print(entries);
  // Not earlier: another thread's sync must not return before its lines are out.
  may_hold_news_ = false;

  const std::uint64_t lost = wide_at(header, log::lost_prints);
  if (lost != 0 && options_.log != LogLevel::off) {
    std::fprintf(stderr,
                 "cubist: %s prints were lost, because the log holds %zu MB between syncs\n",
                 std::to_string(lost).c_str(), (log::capacity_words * word_bytes) >> 20U);
  }
  if (has_fault) {
    const Site& fault = site(header[log::fault_site]);
    std::string message = fault.source.where + ": " + fault.kernel + ": ";
    fault.format.append_to(
        message, {{wide_at(header, log::fault_index), wide_at(header, log::fault_length)}});
    throw Error(ErrorKind::check_failed, message);
  }
}

}  // namespace cubist::runtime
