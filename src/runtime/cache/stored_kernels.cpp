#include "runtime/cache/stored_kernels.hpp"

#include <utility>

#include "cubist/error.hpp"
#include "runtime/host/exit.hpp"
#include "runtime/host/files.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/process.hpp"

namespace cubist::runtime {

StoredKernels::StoredKernels(hal::Device& backend, DiskCache& disk)
    : backend_(backend),
      disk_(disk),
      compiler_(backend.compiler()),
      has_code_(!backend.identity().empty()),
      digest_(KeyWriter(this_build(), backend.identity(), backend.properties().target,
                        compiler_.workarounds)
                  .digest()) {}

StoredKernels::Obtained StoredKernels::obtain(const trace::Record& record, const Dump& dump) {
  const bool has_driver = !backend_.traits().is_immediate;
  if (has_driver)
    require_gpu_driver("compile " + record.signature.name + " for " + backend_.properties().name);
  const SurviveFileLimit survive;  // drivers have caches too
  const ClassicLocale classic;
  Obtained obtained = load_or_compile(record, dump);
  if (has_driver) keep_exit_sync_first();
  return obtained;
}

StoredKernels::Obtained StoredKernels::load_or_compile(const trace::Record& record,
                                                       const Dump& dump) {
  std::optional<Digest> key;
  if (has_code_ && disk_.is_on()) key = KeyWriter(EntryKind::kernel, digest_, record).digest();
  if (std::unique_ptr<hal::Kernel> kernel = key && !dump ? load(*key) : nullptr) {
    return {std::move(kernel), true};
  }
  abi::Binary binary = compiler_.compile(record, dump);
  std::unique_ptr<hal::Kernel> kernel = backend_.load(binary);
  if (key) disk_.put(*key, EntryKind::kernel, record.signature.name, abi::to_bytes(binary));
  return {std::move(kernel), false};
}

std::unique_ptr<hal::Kernel> StoredKernels::load(const Digest& key) {
  const std::optional<std::string> bytes = disk_.find(key);
  if (!bytes) return nullptr;
  try {
    abi::Binary binary = abi::from_bytes(*bytes);
    return backend_.load(binary);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device_lost || error.kind() == ErrorKind::out_of_memory) throw;
    disk_.warn(std::string("has an entry that does not load, which is made again (") +
               error.what() + ")");
    return nullptr;
  }
}

}  // namespace cubist::runtime
