#pragma once

// What both kinds of tuner do for a key that has no winner in this process.

#include <dlfcn.h>

#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include "runtime/streams/device_state.hpp"
#include "runtime/tuning/contest.hpp"

namespace cubist::runtime {

/// The device's address, then the key. Valid until this thread's next call.
std::string_view pack(const Stream& stream, const TuningKey& key);

/// One tuner's entries, by packed key. They never move.
template <class Entry>
class TunerTable {
 public:
  explicit TunerTable(std::string_view name) : name_(name) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  Entry* find(std::string_view key) {
    const std::shared_lock lock(mutex_);
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : &found->second;
  }

  /// Gives the one that was there, if another thread came first.
  template <class... Arguments>
  Entry& add(const std::string& key, Arguments&&... arguments) {
    const std::unique_lock lock(mutex_);
    return by_key_.try_emplace(key, std::forward<Arguments>(arguments)...).first->second;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::string name_;
  base::Watched<std::shared_mutex> mutex_;
  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> by_key_;
};

/// A function's static is destroyed before the globals whose destructors may still call it, so its
/// table must stay.
inline bool is_static(const void* tuner) {
  Dl_info module{};
  return dladdr(tuner, &module) != 0;
}

class Search {
 public:
  /// Throws if the contest is not valid.
  Search(const std::string& tuner, const Stream& stream, const TuningKey& key,
         const detail::Contest& contest);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] bool may_tune() const;

  /// The first candidate.
  [[nodiscard]] detail::Winner untuned() const {
    return candidate(0, TuningReport::Source::untuned);
  }
  [[nodiscard]] std::optional<detail::Winner> stored() const;
  /// Holds the contest, and stores its winner. The caller has the device's tuning mutex. Gives
  /// `untuned()` if memory is short.
  [[nodiscard]] detail::Winner measure(const Stream& stream, const ContestRules& rules) const;

  void warn_untuned(const std::string& why) const;

 private:
  void require_valid(const Stream& stream) const;
  [[nodiscard]] Digest disk_key() const;
  [[nodiscard]] detail::Winner candidate(std::size_t k, TuningReport::Source source) const;

  const std::string& tuner_;
  DeviceState& device_;
  const detail::Contest& contest_;
  std::string key_;
  std::string title_;
};

}  // namespace cubist::runtime
