#include "runtime/tuning/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/streams/span.hpp"

namespace cubist::runtime {
namespace {

using Source = TuningReport::Source;

struct PackedKey {
  std::string bytes;

  template <class T>
  void add(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

/// `matmul {BF16, 4096, "nt"}`.
std::string title_of(const std::string& tuner, const TuningKey& key) {
  std::string parts;
  for (const TuningKey::Part& part : key.parts()) {
    if (!parts.empty()) parts += ", ";
    parts += part.text   ? '"' + std::string(*part.text) + '"'
             : part.type ? part.type->name()
                         : std::to_string(part.number);
  }
  return tuner + " {" + parts + "}";
}

}  // namespace

std::string_view pack(const Stream& stream, const TuningKey& key) {
  auto& packed = base::per_thread<PackedKey>();
  packed.bytes.clear();
  packed.add(reinterpret_cast<std::uintptr_t>(&detail::RuntimeAccess::state(stream).device()));
  for (const TuningKey::Part& part : key.parts()) {
    if (part.text) {
      packed.add(std::array<std::uint64_t, 2>{0, part.text->size()});
      packed.bytes += *part.text;
    } else if (part.type) {
      packed.add(std::array{1, static_cast<int>(part.type->element), part.type->width, 0});
    } else {
      packed.add(std::array<std::int64_t, 2>{2, part.number});
    }
  }
  return packed.bytes;
}

Search::Search(const std::string& tuner, const Stream& stream, const TuningKey& key,
               const detail::Contest& contest)
    : tuner_(tuner),
      device_(detail::RuntimeAccess::state(stream.device())),
      contest_(contest),
      key_(pack(stream, key)),
      title_(title_of(tuner, key)) {
  require_valid(stream);
}

void Search::require_valid(const Stream& stream) const {
  const auto refuse = [&](const std::string& fault) {
    throw Error(ErrorKind::invalid_argument, "the tuning of " + title_ + " " + fault);
  };
  if (contest_.candidates.empty()) refuse("needs at least one candidate");
  if (contest_.outputs.empty()) refuse("needs at least one output to compare");
  if (const double given = contest_.tolerance.value_or(0); given < 0 || !std::isfinite(given)) {
    refuse("needs a finite tolerance of at least 0");
  }
  std::set<std::string_view> names;
  for (const auto& [name, choice] : contest_.candidates) {
    if (!names.insert(name).second) refuse("has two candidates named '" + name + "'");
  }
  if (is_warming_up()) return;  // its outputs may be placeholders
  for (const TuningOutput& output : contest_.outputs) {
    if (output.tensor.size() != 0 && output.tensor.buffer().device() != stream.device()) {
      refuse("is on " + stream.device().properties().name + ", but has an output on " +
             output.tensor.buffer().device().properties().name);
    }
  }
}

bool Search::may_tune() const { return device_.options().tune.value_or(!device_.is_emulated()); }

/// An edited candidate keeps its name, but not the build of the code that runs it.
Digest Search::disk_key() const {
  KeyWriter key(EntryKind::tuning, device_.kernels().compiler(), tuner_, key_.substr(sizeof(void*)),
                build_holding(reinterpret_cast<void*>(contest_.run)),
                std::bit_cast<std::uint64_t>(contest_.tolerance.value_or(-1)));
  for (const auto& candidate : contest_.candidates) key.add(candidate.name);
  return key.digest();
}

detail::Winner Search::candidate(std::size_t k, Source source) const {
  const auto& [name, choice] = contest_.candidates[k];
  return {choice, {name, source}};
}

std::optional<detail::Winner> Search::stored() const {
  const std::optional<std::string> name = device_.disk_cache().find(disk_key());
  for (std::size_t k = 0; k < contest_.candidates.size(); ++k) {
    if (contest_.candidates[k].name == name) return candidate(k, Source::stored);
  }
  return std::nullopt;
}

detail::Winner Search::measure(const Stream& stream, const ContestRules& rules) const {
  Verdict verdict{};
  try {
    const Interruption tuning;
    const Span span(stream, Activity::tuning, title_);
    const Unprofiled trials;
    verdict = hold_contest(stream, contest_, rules, title_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    warn_untuned(std::string("its scratch copies do not fit: ") + error.what());
    return untuned();
  }
  const auto& [results, lacked_memory] = verdict;
  const auto won =
      std::ranges::find(results, TuningReport::Outcome::won, &TuningReport::Result::outcome);
  if (!lacked_memory) device_.disk_cache().put(disk_key(), EntryKind::tuning, title_, won->name);
  detail::Winner winner = candidate(won - results.begin(), Source::measured);
  winner.report.results = results;
  return winner;
}

void Search::warn_untuned(const std::string& why) const {
  warn(device_.options(), title_ + " runs untuned, as " + why);
}

}  // namespace cubist::runtime
