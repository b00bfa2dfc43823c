#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cubist/detail/recording.hpp"
#include "cubist/error.hpp"
#include "cubist/target.hpp"
#include "trace/record/record.hpp"
#include "trace/search/host_code.hpp"
#include "trace/search/paths.hpp"

namespace cubist::trace {

using detail::Frame;
using detail::Handle;

/// Builds a record from several runs of one function: an operation is appended the first time its
/// place is reached, and compared with what stands there every later time.
///
/// After the first error it records nothing and lets the run end, because the user's code may be
/// inside a destructor. It throws mid-run only to stop a function that does not end.
class Recorder {
 public:
  Recorder(Signature signature, const Target& target, Sampling sampling);

  /// The recorder whose function this thread is running, if any.
  static Recorder* current();

  /// Runs `function` until all its paths are recorded. It must call `begin_run` first.
  /// Its machine code, if given, is surveyed along the way.
  Record record(const std::function<void()>& function, HostCode* code = nullptr) &&;
  /// `record` starts anew after this run.
  void discard() { is_discarded_ = true; }
  static void begin_run();

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Signature& signature() const { return record_.signature; }
  /// What made the whole buffer or array of a slice; null after an error.
  [[nodiscard]] const Operation* root_of(Handle slice) const;
  void fail(ErrorKind kind, Location where, const std::string& message);
  void reject_raw_bytes(Location where);
  [[nodiscard]] const Error* error() const { return error_ ? &*error_ : nullptr; }

  Handle emit(Op op, Type type, std::span<const Handle> operands, std::uint64_t immediate,
              Location where);
  Handle next_parameter(Op op, Type type);
  std::uint64_t intern(std::string_view bytes);
  void* reference_storage(Handle place, std::size_t bytes);
  std::uint8_t exchange_relaxations(std::uint8_t bits);
  Bounds exchange_bounds(Bounds bounds) { return std::exchange(bounds_, bounds); }
  /// Whether the next access gets the launch's bounds check.
  [[nodiscard]] bool checks() const {
    return signature().checks != BoundsChecks::off && bounds_ == Bounds::of_launch;
  }

  /// How many branches and loops are open.
  [[nodiscard]] int nesting() const { return stack_.empty() ? 0 : stack_.back().nesting; }

  detail::BranchEntry enter_branch(Handle condition, Location where);
  detail::LoopEntry enter_loop(std::span<const Handle> bounds, std::uint64_t immediate,
                               Location where);
  /// For a scope or the right side of `&&` or `||`, whose block is always run while recording.
  Frame enter_block(Op op, std::span<const Handle> operands, std::uint64_t immediate,
                    Location where);
  Handle leave_short_circuit(Handle right);
  void close(Frame frame) noexcept;
  /// The kernel's stack frames, and the registers that they keep values in, lie above `stack_end`.
  int end_trip(Frame frame, int trips_left, const void* stack_end);
  void leave_scope(Frame frame, std::span<Handle* const> results);

  /// These three are for a front end that records every block in one run.
  Frame enter_body(Handle owner, unsigned block);
  void record_jump(Op op, Frame target);
  void leave_body(Frame frame);

 private:
  struct OpenBlock {
    BlockId block;
    OpId owner;
    std::optional<Choice> choice;
    int nesting;  ///< The branches and loops around here.
    bool in_long_run;
    std::size_t position = 0;
    bool closed = false;
  };
  using Reference = std::vector<std::uint64_t>;
  /// Where an operation stands.
  struct Site {
    BlockId block;
    std::uint32_t position;
    std::uint32_t given_line;  ///< Before it was replaced by the user's nearest.
    std::uint16_t depth;
    Reference* reference = nullptr;
  };
  static constexpr OpId no_op = ~OpId{0};
  [[nodiscard]] OpId id_of(Handle handle) const { return static_cast<OpId>(handle.bits) ^ salt_; }
  [[nodiscard]] Handle handle_of(OpId id, Type type) const;

  std::optional<Record> try_to_record(const std::function<void()>& function, HostCode* code);
  void run_once(const std::function<void()>& function);
  OpId put(Op op, Type type, std::span<const Handle> operands, std::uint64_t immediate,
           Location where);
  OpId append(const Operation& operation, std::span<const Handle> operands, unsigned given_line);
  void mark_assigned(OpId target);
  bool is_visible(Handle value);
  void note_line(Location where);
  void stop_if_endless();
  void require_intact_references();
  /// `changes_a_number` if the operation is the same one, but for an operand or a constant.
  void diverged(bool changes_a_number = false);

  Frame push(OpId owner, unsigned arm, std::optional<Choice> choice, bool is_long_run);
  void note_leaving(const OpenBlock& open, int landing);
  void settle();
  bool put_jump(Op op, std::size_t depth);
  void jump(Op op, Frame frame);
  void note_possible_exit(OpId jump, std::size_t depth);
  void count_exit(OpId jump);
  [[nodiscard]] bool is_open(Frame frame) const;
  [[nodiscard]] std::optional<Choice> enclosing_choice() const;

  Record record_;
  const Target& target_;
  Sampling sampling_;
  Paths paths_;
  bool is_discarded_ = false;
  std::vector<Site> sites_;
  std::vector<bool> sealed_;  ///< By block: whether a run has fallen out of its end.
  std::unordered_map<std::string, std::uint64_t> blob_ids_;
  std::size_t counted_operations_ = 0;
  std::unordered_set<OpId> exits_;
  /// By an operation that nothing follows yet, the jumps that leave it.
  std::unordered_map<OpId, std::vector<OpId>> jumps_out_of_;
  std::optional<Error> error_;
  std::size_t calls_since_error_ = 0;
  int exceptions_at_start_;
  const char* stack_floor_;
  std::deque<Reference> references_;

  // The state of the current run.
  std::uint32_t serial_ = 0;
  /// Scrambles the ids in handles, so that a kernel which reads their bytes as a number records
  /// differently in each run.
  std::uint32_t salt_ = 0;
  const void* stack_start_ = nullptr;
  std::vector<OpId> referenced_;
  std::vector<OpenBlock> stack_;
  std::uint8_t relaxations_ = 0;
  Bounds bounds_ = Bounds::of_launch;
  std::uint64_t scalars_bound_ = 0;
  std::uint64_t buffers_bound_ = 0;
  Location line_;       ///< The user's latest line.
  Location last_fork_;  ///< The latest branch or loop that was left or entered.
};

/// That of the kernel being recorded; 64 outside one.
int current_index_bits();

}  // namespace cubist::trace
