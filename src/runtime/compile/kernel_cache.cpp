#include "runtime/compile/kernel_cache.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/float_environment.hpp"
#include "runtime/compile/compile.hpp"
#include "runtime/compile/dump.hpp"
#include "runtime/compile/limits.hpp"
#include "runtime/host/messages.hpp"
#include "trace/record/log.hpp"

namespace cubist::runtime {
namespace {

constexpr std::size_t most_kernels = 2048;

}  // namespace

std::shared_ptr<CachedKernel> KernelCache::find(std::string_view key) {
  const std::shared_lock lock(mutex_);
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || !entry->second->is_ready) return nullptr;
  entry->second->last_use.store(misses_, std::memory_order_relaxed);
  return entry->second;
}

std::shared_ptr<CachedKernel> KernelCache::record_and_compile(std::string_view key,
                                                              const KernelFunction& function,
                                                              trace::Signature signature) {
  std::shared_ptr<CachedKernel> entry;
  {
    const std::unique_lock lock(mutex_);
    std::shared_ptr<CachedKernel>& slot = entries_[std::string(key)];
    if (slot == nullptr) slot = std::make_shared<CachedKernel>();
    slot->last_use = ++misses_;
    entry = slot;
  }
  const std::scoped_lock compiling(entry->compiling);
  if (!entry->is_ready) {
    compile(*entry, function, std::move(signature));
    entry->is_ready = true;
  } else if (entry->audit != nullptr) {
    entry->audit->before_launch(function);
  }
  return entry;
}

void KernelCache::compile(CachedKernel& entry, const KernelFunction& function,
                          trace::Signature signature) {
  const auto start = std::chrono::steady_clock::now();
  const Target& target = backend_.properties().target;
  const bool is_thorough = backend_.audits_recordings();
  trace::HostCode code(function.entries);
  const trace::Sampling sampling = is_thorough         ? trace::thorough_sampling
                                   : code.is_cubists() ? trace::no_sampling
                                                       : trace::usual_sampling;
  const trace::Record record = function.record(std::move(signature), target, sampling, &code);
  if (is_thorough || !code.is_closed()) {
    entry.audit = std::make_unique<Audit>(record, target, code, is_thorough);
  }
  if (!code.is_closed() && options_.log == LogLevel::info) {
    say("cubist: auditing " + record.signature.name +
        ", whose code may see more than its arguments\n");
  }
  require_room_for_arguments(record, target, backend_.properties().name);
  const Dump dump = dump_to(options_.dump_folder.value_or(""), record.signature.name);
  {
    const base::DefaultFloatEnvironment environment;
    auto [kernel, was_loaded] = stored_.obtain(record, dump);
    entry.kernel = std::move(kernel);
    account_for(record.signature.name, was_loaded, start);
  }
  entry.prints = trace::log::prints(record);
  on_ready_(entry, start);
  if (const std::string other = options_.dump_target.value_or(""); dump && !other.empty()) {
    dump_for_target(other, function, record.signature, dump);
  }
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
