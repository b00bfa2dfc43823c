#include "runtime/compile/kernel_cache.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/float_environment.hpp"
#include "runtime/compile/compile.hpp"
#include "runtime/compile/dump.hpp"
#include "runtime/compile/limits.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/options.hpp"
#include "trace/record/log.hpp"

namespace cubist::runtime {
namespace {

constexpr std::size_t most_kernels = 2048;

/// The record may outlive the plug-in that holds its files' names.
void keep_file_names(trace::Record& record) {
  static auto& mutex = *new base::Watched<std::mutex>;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::scoped_lock lock(mutex);
  std::unordered_map<const char*, const char*> kept{{nullptr, nullptr}};
  for (trace::Operation& operation : record.operations) {
    const char*& file = operation.where.file;
    if (!kept.contains(file)) kept[file] = names.emplace(file).first->c_str();
    file = kept[file];
  }
}

}  // namespace

bool KernelCache::is_at_hand(std::string_view key) {
  const std::shared_lock lock(mutex_);
  const auto entry = entries_.find(key);
  return entry != entries_.end() && (entry->second->pending > 0 || entry->second->is_ready);
}

std::shared_ptr<CachedKernel> KernelCache::find(std::string_view key) {
  const std::shared_lock lock(mutex_);
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || !entry->second->is_ready) return nullptr;
  entry->second->last_use.store(misses_, std::memory_order_relaxed);
  return entry->second;
}

std::shared_ptr<CachedKernel> KernelCache::entry_for(std::string_view key) {
  const std::unique_lock lock(mutex_);
  std::shared_ptr<CachedKernel>& slot = entries_[std::string(key)];
  if (slot == nullptr) slot = std::make_shared<CachedKernel>();
  slot->last_use = ++misses_;
  return slot;
}

std::shared_ptr<CachedKernel> KernelCache::record_and_compile(std::string_view key,
                                                              const KernelFunction& function,
                                                              trace::Signature signature) {
  std::shared_ptr<CachedKernel> entry = entry_for(key);
  const std::scoped_lock compiling(entry->compiling);
  if (entry->is_ready) {
    if (entry->audit != nullptr) entry->audit->before_launch(function);
    return entry;
  }
  Recording recording = record(function, std::move(signature));
  const trace::Signature& recorded = recording.record.signature;
  const Dump dump = dump_to(options_.dump_folder.value_or(""), recorded.name);
  const DumpTargets others = dump_targets_in(options_.dump_target.value_or(""));
  compile(*entry, recording, others.only_code ? Dump{} : dump);
  for (const std::string& other : others.names) {
    if (dump) dump_for_target(other, function, recorded, dump, others.only_code);
  }
  entry->is_ready = true;
  return entry;
}

std::function<void()> KernelCache::record_for_later(std::string_view key,
                                                    const KernelFunction& function,
                                                    trace::Signature signature) {
  const auto recording = std::make_shared<Recording>(record(function, std::move(signature)));
  const auto recording_took = std::chrono::steady_clock::now() - recording->start;
  keep_file_names(recording->record);
  const std::shared_ptr<CachedKernel> cached = entry_for(key);
  ++cached->pending;
  const std::shared_ptr<CachedKernel> entry(cached.get(), [cached](auto*) { --cached->pending; });
  return [this, recording, recording_took, entry] {
    const std::scoped_lock compiling(entry->compiling);
    if (entry->is_ready) return;
    recording->start = std::chrono::steady_clock::now() - recording_took;
    compile(*entry, *recording, {});
    entry->is_ready = true;
  };
}

KernelCache::Recording KernelCache::record(const KernelFunction& function,
                                           trace::Signature signature) {
  const auto start = std::chrono::steady_clock::now();
  const Target& target = backend_.properties().target;
  const bool is_thorough = backend_.audits_recordings();
  auto [record, code] = function.record_and_search(std::move(signature), target, is_thorough);
  const bool may_see_more = code && !code->is_closed();
  std::unique_ptr<Audit> audit;
  if (may_see_more || (code && is_thorough))
    audit = std::make_unique<Audit>(record, target, *code, is_thorough);
  if (may_see_more && options_.log == LogLevel::info) {
    say("cubist: auditing " + record.signature.name +
        ", whose code may see more than its arguments\n");
  }
  require_room_for_arguments(record, target, backend_.properties().name);
  return {start, std::move(record), std::move(audit)};
}

void KernelCache::compile(CachedKernel& entry, Recording& recording, const Dump& dump) {
  const trace::Record& record = recording.record;
  {
    const base::DefaultFloatEnvironment environment;
    auto [kernel, was_loaded] = stored_.obtain(record, dump);
    entry.kernel = std::move(kernel);
    account_for(record.signature.name, was_loaded, recording.start);
  }
  entry.audit = std::move(recording.audit);
  entry.prints = trace::log::prints(record);
  on_ready_(entry, recording.start);
}

std::vector<std::shared_ptr<CachedKernel>> KernelCache::take_oldest() {
  const std::unique_lock lock(mutex_);
  if (entries_.size() < most_kernels + held_) return {};
  std::vector<decltype(entries_)::iterator> unused;
  for (auto at = entries_.begin(); at != entries_.end(); ++at) {
    const std::shared_ptr<CachedKernel>& entry = at->second;
    if (entry.use_count() == 1 && entry->kernel.use_count() <= 1) {
      unused.push_back(at);
    }
  }
  held_ = entries_.size() - unused.size();
  // Many at once, since freeing them waits for the device.
  std::ranges::sort(unused, {}, [](const auto& at) { return at->second->last_use.load(); });
  std::vector<std::shared_ptr<CachedKernel>> oldest;
  for (const auto& at : std::span(unused).first(unused.size() / 4)) {
    oldest.push_back(std::move(at->second));
    entries_.erase(at);
  }
  return oldest;
}

void KernelCache::account_for(const std::string& name, bool was_loaded,
                              std::chrono::steady_clock::time_point start) {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (options_.log == LogLevel::info) {
    say(formatted("cubist: %s %s for %s in %.1f ms\n", was_loaded ? "loaded" : "compiled",
                  name.c_str(), backend_.properties().name.c_str(), elapsed.count() * 1e3));
  }
  const std::unique_lock lock(mutex_);
  ++(was_loaded ? statistics_.kernels_loaded : statistics_.kernels_compiled);
  (was_loaded ? statistics_.load_seconds : statistics_.compile_seconds) += elapsed.count();
}

DeviceStatistics KernelCache::statistics() {
  const std::shared_lock lock(mutex_);
  return statistics_;
}

}  // namespace cubist::runtime
