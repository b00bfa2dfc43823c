#include "runtime/cache/stored_kernels.hpp"

#include <utility>

#include "base/bytes.hpp"
#include "cubist/error.hpp"
#include "runtime/host/exit.hpp"
#include "runtime/host/files.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/process.hpp"

namespace cubist::trace::log {

// With bindings, a new member that is left out does not compile.
void transfer(auto& bytes, Site& site) {
  auto& [where, format, types] = site;
  bytes(where, format, types);
}
void transfer(auto& bytes, Sites& log) {
  auto& [kernel, sites] = log;
  bytes(kernel, sites);
}

}  // namespace cubist::trace::log

namespace cubist::runtime {
namespace {

struct Stored {
  trace::log::Sites log;
  std::string code;
};
void transfer(auto& bytes, Stored& stored) { bytes(stored.log, stored.code); }

}  // namespace

StoredKernels::StoredKernels(hal::Device& backend, DiskCache& disk)
    : backend_(backend),
      disk_(disk),
      has_code_(!backend.identity().empty()),
      compiler_(KeyWriter(this_build(), backend.identity(), backend.properties().target).digest()) {
}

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
  if (!has_code_ || !disk_.is_on()) return {backend_.compile(record, dump).kernel, false};
  const Digest key = KeyWriter(EntryKind::kernel, compiler_, record).digest();
  if (std::unique_ptr<hal::Kernel> kernel = dump ? nullptr : load(key)) {
    return {std::move(kernel), true};
  }
  hal::Compiled compiled = backend_.compile(record, dump);
  Stored stored{compiled.kernel->log, std::move(compiled.bytes)};
  disk_.put(key, EntryKind::kernel, record.signature.name, base::to_bytes(stored));
  return {std::move(compiled.kernel), false};
}

std::unique_ptr<hal::Kernel> StoredKernels::load(const Digest& key) {
  const std::optional<std::string> bytes = disk_.find(key);
  if (!bytes) return nullptr;
  try {
    auto stored = base::from_bytes<Stored>(*bytes);
    return hal::compiled(backend_.load(stored.code), std::move(stored.log), {}).kernel;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::device_lost || error.kind() == ErrorKind::out_of_memory) throw;
    disk_.warn(std::string("has an entry that does not load, which is made again (") +
               error.what() + ")");
    return nullptr;
  }
}

}  // namespace cubist::runtime
