#include "runtime/compile/audit.hpp"

#include <algorithm>
#include <atomic>
#include <ctime>
#include <optional>
#include <utility>

#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"
#include "runtime/host/deep.hpp"

namespace cubist::runtime {
namespace {

constexpr int first_launches = 8;
/// All audits together take at most one part in this many of the time.
constexpr int time_per_audit = 100;

std::atomic<int> audited_kernels = 0;

/// It moves only at the OS's timer ticks, but costs a few nanoseconds.
std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Audit::Audit(trace::Record record, const Target& target, const trace::HostCode& code,
             bool is_at_every_launch)
    : record_(std::move(record)),
      target_(target),
      is_at_every_launch_(is_at_every_launch),
      statics_(code.statics()) {
  if (!is_at_every_launch_) ++audited_kernels;
}

Audit::~Audit() {
  if (!is_at_every_launch_) --audited_kernels;
}

void Audit::before_launch(const KernelFunction& function) {
  if (hal::are_drivers_exiting) return;  // the statics of a correct kernel may be destroyed
  const std::scoped_lock lock(mutex_);
  if (!is_at_every_launch_ && coarse_now() < due_ && !statics_.have_changed()) return;
  due_ = {};  // after a difference, every launch is refused until it is gone
  const auto start = std::chrono::steady_clock::now();
  const std::optional<WatchedStatics> before =
      audits_ == 0 && !is_at_every_launch_ ? std::optional(statics_.as_now()) : std::nullopt;
  deep([&] { record_again(function); });
  if (is_at_every_launch_) return;
  if (before) statics_.drop_changed_since(*before);
  statics_.accept();
  // The least, so that one preemption does not put off the next audit.
  least_cost_ = std::min(least_cost_, std::chrono::steady_clock::now() - start);
  audits_ = std::min(audits_ + 1, first_launches);
  if (audits_ == first_launches) {
    due_ = coarse_now() + (least_cost_ * time_per_audit * audited_kernels.load());
  }
}

void Audit::record_again(const KernelFunction& function) {
  // Probing adds no operations, so a second recording need not repeat it.
  const trace::Record again = function.record(record_.signature, target_, trace::no_sampling);
  const trace::Operation* changed = trace::first_difference(record_, again);
  if (changed == nullptr) return;
  throw Error(ErrorKind::invalid_kernel,
              trace::to_string(changed->where) + ": " + again.signature.name +
                  " records differently than at its first launch, so it depends on something other "
                  "than its arguments, such as a global or static variable\n  its compiled code "
                  "has the first value in it: pass the value as a parameter");
}

}  // namespace cubist::runtime
