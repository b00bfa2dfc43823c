#include "runtime/kernel_cache.hpp"

#include <chrono>
#include <cstdio>
#include <utility>

#include "cubist/error.hpp"
#include "hal/float_environment.hpp"
#include "runtime/compile.hpp"
#include "runtime/dump.hpp"
#include "runtime/limits.hpp"
#include "runtime/profile/profiler.hpp"
#include "trace/recorder.hpp"

namespace cubist::runtime {
namespace {

void require_unchanged(const trace::Record& first, const trace::Record& again) {
  const trace::Operation* changed = trace::first_difference(first, again);
  if (changed == nullptr) return;
  throw Error(ErrorKind::invalid_kernel,
              trace::to_string(changed->where) + ": " + again.signature.name +
                  " records differently than at its first launch, so it depends on something other "
                  "than its arguments, such as a global variable\n  other devices would go on "
                  "running the first recording: pass the value as a parameter");
}

}  // namespace

const hal::Kernel* KernelCache::find(std::string_view key) {
  const std::shared_lock lock(mutex_);
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? nullptr : entry->second.ready.load(std::memory_order_acquire);
}

const hal::Kernel& KernelCache::record_and_compile(std::string_view key,
                                                   const detail::KernelCall& call,
                                                   trace::Signature signature) {
  Entry* entry = nullptr;
  {
    const std::unique_lock lock(mutex_);
    entry = &entries_[std::string(key)];
  }
  const std::scoped_lock compiling(entry->compiling);
  if (const hal::Kernel* kernel = entry->ready.load()) return *kernel;

  const auto start = std::chrono::steady_clock::now();
  const bool audits = backend_.audits_recordings();
  // Sampling adds no operations, so a second recording need not repeat it.
  const trace::Sampling sampling = entry->record ? trace::no_sampling
                                   : audits      ? trace::thorough_sampling
                                                 : trace::usual_sampling;
  trace::Record record =
      trace::Recorder(std::move(signature), backend_.properties().target, sampling).record([&] {
        call.run(call.arguments);
      });
  if (entry->record) {
    require_unchanged(*entry->record, record);
    return *entry->kernel;
  }
  require_room_for_arguments(record, backend_.properties().target, backend_.properties().name);
  const Dump dump = dump_to(options_.dump_folder.value_or(""), record.signature.name);
  {
    const hal::DefaultFloatEnvironment environment;
    auto [kernel, was_loaded] = stored_.obtain(record, dump);
    entry->kernel = std::move(kernel);
    account_for(record.signature.name, was_loaded, start);
  }
  if (const std::string other = options_.dump_target.value_or(""); dump && !other.empty()) {
    dump_for_target(other, call, record.signature, dump);
  }
  if (audits) {
    entry->record = std::make_unique<trace::Record>(std::move(record));
  } else {
    entry->ready.store(entry->kernel.get(), std::memory_order_release);
  }
  return *entry->kernel;
}

void KernelCache::account_for(const std::string& name, bool was_loaded,
                              std::chrono::steady_clock::time_point start) {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (options_.log == LogLevel::info) {
    std::fprintf(stderr, "cubist: %s %s for %s in %.1f ms\n", was_loaded ? "loaded" : "compiled",
                 name.c_str(), backend_.properties().name.c_str(), elapsed.count() * 1e3);
  }
  if (profiler_ != nullptr) profiler_->add_host_time(Activity::compiling, name, start);
  const std::unique_lock lock(mutex_);
  ++(was_loaded ? statistics_.kernels_loaded : statistics_.kernels_compiled);
  (was_loaded ? statistics_.load_seconds : statistics_.compile_seconds) += elapsed.count();
}

DeviceStatistics KernelCache::statistics() {
  const std::shared_lock lock(mutex_);
  return statistics_;
}

}  // namespace cubist::runtime
