#include "trace/recorder.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <exception>
#include <utility>

#include "base/stack.hpp"
#include "trace/abandon.hpp"
#include "trace/record/hints.hpp"
#include "trace/record/loop_exits.hpp"
#include "trace/record/shorten_jumps.hpp"
#include "trace/verify_arithmetic.hpp"

namespace cubist::trace {
namespace {

constexpr std::size_t max_operations = 1'000'000;
/// With the constants and copies, which C++ makes unasked and which the limit does not count.
constexpr std::size_t max_entries = 4 * max_operations;
constexpr std::size_t max_exits = 2048;
constexpr int max_nesting = 32;
/// With scopes and short circuits, which need not nest in the generated code.
constexpr std::size_t max_open_blocks = 512;

thread_local Recorder* starting = nullptr;
thread_local Recorder* running = nullptr;

bool is_library_file(std::string_view path) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"/include/c++/", "cubist/lang/", "cubist/detail/",
                                              "cubist/runtime/"},
      [&](std::string_view folder) { return path.find(folder) != std::string_view::npos; });
}

/// Orders the places that jumps go to, from the outermost.
int landing_of(Op jump, std::size_t depth) {
  return (2 * static_cast<int>(depth)) + (jump == Op::continue_loop ? 1 : 0);
}

bool counts_towards_limit(Op op) { return op != Op::constant && op != Op::copy; }

std::string describe_escape(const Operation& made) {
  const std::string fault =
      " made at " + to_string(made.where) + " is used outside its device block\n  ";
  if (role_of(made.op) == Role::memory || made.op == Op::subslice || made.op == Op::reinterpret) {
    return "the slice" + fault +
           "which memory a slice names cannot depend on a device branch or loop: keep an offset in "
           "an Index, and take the subslice where it is used";
  }
  return "the value" + fault +
         "declare it before the block and assign to it inside; run a helper that returns early as "
         "call([&] { return helper(); })";
}

}  // namespace

Recorder::Recorder(Signature signature, const Target& target, Sampling sampling)
    : target_(target),
      sampling_(sampling),
      paths_(sampling),
      sealed_(1),
      exceptions_at_start_(std::uncaught_exceptions()),
      stack_floor_(base::stack_floor()) {
  record_.signature = std::move(signature);
  record_.blocks.resize(1);
}

Recorder* Recorder::current() { return running; }

int current_index_bits() { return running != nullptr ? running->signature().index_bits : 64; }

Record Recorder::record(const std::function<void()>& function, HostCode* code) && {
  std::optional<Record> record = try_to_record(function, code);
  while (!record) record = Recorder(signature(), target_, sampling_).try_to_record(function, code);
  return *std::move(record);
}

std::optional<Record> Recorder::try_to_record(const std::function<void()>& function,
                                              HostCode* code) {
  while (paths_.plan_covering_run()) {
    run_once(function);
    if (is_discarded_) return std::nullopt;
  }
  if (code != nullptr)
    code->survey();  // not earlier: the loader binds a call when it is first made
  const auto is_users_fork = [](const Operation& operation) {
    return (operation.op == Op::branch || operation.op == Op::loop) &&
           !is_cubists_own(operation.where);
  };
  paths_.start_probing(code, code == nullptr || !code->is_cubists_kernel() ||
                                 std::ranges::any_of(record_.operations, is_users_fork));
  while (paths_.plan_probing_run()) run_once(function);
  shorten_jumps(record_);
  require_exits(record_);
  return std::move(record_);
}

void Recorder::begin_run() { running = starting; }

void Recorder::run_once(const std::function<void()>& function) {
  stack_.assign(1, {Record::top, no_op, std::nullopt, 0, false});
  static std::atomic<std::uint32_t> runs = 0;
  serial_ = ++runs;
  salt_ = serial_ * 0x9e37'79b9U;
  stack_start_ = __builtin_frame_address(0);
  relaxations_ = detail::relax::fuse;
  bounds_ = Bounds::of_launch;
  scalars_bound_ = buffers_bound_ = 0;
  starting = this;
  try {
    run_abandonable(function);
    jump(Op::return_from_kernel, 0);
    require_intact_references();
  } catch (...) {
    running = nullptr;
    if (!error_ && !is_discarded_) throw;  // otherwise it is likely a consequence
  }
  running = nullptr;
  if (error_ && !is_discarded_) throw Error(*error_);
}

void Recorder::fail(ErrorKind kind, Location where, const std::string& message) {
  if (error_) return;
  note_line(where);
  error_.emplace(kind,
                 (line_.file != nullptr ? to_string(line_) : signature().name) + ": " + message);
}

void Recorder::note_line(Location where) {
  if (where.file == line_.file || (where.file != nullptr && !is_library_file(where.file))) {
    line_ = where;
  }
}

void Recorder::stop_if_endless() {
  const bool stack_is_spent = std::less<const void*>()(__builtin_frame_address(0), stack_floor_);
  if (stack_is_spent) {
    fail(ErrorKind::limit_exceeded, {},
         "the kernel's recursion has used up the stack: recursion runs while recording, so a "
         "device condition cannot end it");
  }
  if (!error_) return;
  const bool is_unwinding = std::uncaught_exceptions() > exceptions_at_start_;
  if ((stack_is_spent || ++calls_since_error_ > max_entries) && !is_unwinding) {
    throw_or_abandon(*error_);
  }
}

void Recorder::reject_raw_bytes(Location where) {
  fail(ErrorKind::invalid_kernel, where,
       "the bytes of this device value were copied, set or reinterpreted, but they only name a "
       "variable on the device\n  copy it with =, and change its type with bit_cast, or that of a "
       "slice with as<T>()");
}

void Recorder::diverged(bool changes_a_number) {
  if (paths_.is_repeating()) {
    fail(ErrorKind::invalid_kernel, {},
         "what is recorded here changes each time the kernel function runs, so it comes from "
         "rand(), a clock, a static variable or the raw bytes of a device value\n  a kernel may "
         "depend only on its arguments: pass the value as a parameter, or use bit_cast for bits");
    return;
  }
  // A native jump leaves no trace, so only a changed number tells the causes apart.
  const char* cause =
      changes_a_number
          ? "a host variable was changed in it: make that a device variable, such as "
            "an I32 for an int"
          : "a host variable was changed in it, or a jump from it left a native loop, passed a "
            "destructor, or returned from a helper\n  use device variables, unroll(n) or forever() "
            "for the loop, and call([&] { return helper(); })";
  fail(ErrorKind::invalid_kernel, {},
       "what is recorded here depends on the path taken through the device branch or loop at " +
           to_string(last_fork_) + "\n  " + cause);
}

Handle Recorder::handle_of(OpId id, Type type) const {
  return {(std::uint64_t{serial_} << 32U) | (id ^ salt_), type.element,
          static_cast<std::uint8_t>(type.width), detail::Origin::recorded};
}

bool Recorder::is_visible(Handle value) {
  if (value.origin != detail::Origin::recorded) {
    fail(ErrorKind::invalid_kernel, {},
         "this was made outside the kernel, so it cannot be changed or indexed in it: pass it as a "
         "parameter");
    return false;
  }
  if (value.bits >> 32U != serial_) {
    fail(ErrorKind::invalid_kernel, {},
         "this value belongs to another kernel, or to an earlier run of this one: do not keep "
         "device "
         "values in static variables");
    return false;
  }
  if (id_of(value) >= sites_.size()) {
    reject_raw_bytes({});
    return false;
  }
  const Site& site = sites_[id_of(value)];
  if (site.depth >= stack_.size() || stack_[site.depth].block != site.block ||
      site.position >= stack_[site.depth].position) {
    fail(ErrorKind::invalid_kernel, {}, describe_escape(record_[id_of(value)]));
    return false;
  }
  return true;
}

OpId Recorder::put(Op op, Type type, std::span<const Handle> operands, std::uint64_t immediate,
                   Location where) {
  note_line(where);
  stop_if_endless();
  if (error_ || !std::ranges::all_of(operands, [&](Handle value) { return is_visible(value); })) {
    return no_op;
  }
  paths_.count_operation();
  const std::uint8_t relaxations = is_jump(op) ? 0 : relaxations_;
  OpenBlock& open = stack_.back();
  const std::vector<OpId>& block = record_.blocks[open.block];
  if (open.position == block.size()) {
    if (!sealed_[open.block]) {
      return append({.op = op,
                     .relaxations = relaxations,
                     .bounds = bounds_,
                     .type = type,
                     .immediate = immediate,
                     .where = line_},
                    operands, where.line);
    }
    diverged();
    return no_op;
  }
  const OpId id = block[open.position++];
  const Operation& before = record_[id];
  if (before.op != op || before.type != type || before.immediate != immediate ||
      before.relaxations != relaxations || sites_[id].given_line != where.line ||
      !std::ranges::equal(record_.operands(before), operands, {}, {},
                          [&](Handle operand) { return id_of(operand); })) {
    if (is_jump(op)) note_line(before.where);
    diverged(op == Op::constant && before.op == op && before.type == type &&
             sites_[id].given_line == where.line && before.where.line == line_.line);
    return no_op;
  }
  return id;
}

OpId Recorder::append(const Operation& operation, std::span<const Handle> operands,
                      unsigned given_line) {
  OpenBlock& open = stack_.back();
  if (counts_towards_limit(operation.op)) ++counted_operations_;
  if (counted_operations_ > max_operations || sites_.size() >= max_entries) {
    fail(ErrorKind::limit_exceeded, {},
         "the kernel has more than 1,000,000 operations: native loops and recursion are unrolled "
         "while recording, so use range or forever for a long loop");
    return no_op;
  }
  if (open.position > 0 && !is_jump(operation.op)) {
    const OpId previous = record_.blocks[open.block].back();
    if (block_count(record_[previous].op) > 0) {
      if (const auto jumps = jumps_out_of_.extract(previous)) {
        for (const OpId exit : jumps.mapped()) count_exit(exit);
      }
    }
  }

  const auto id = static_cast<OpId>(record_.operations.size());
  Operation& added = record_.operations.emplace_back(operation);
  added.first_operand = static_cast<std::uint32_t>(record_.operand_pool.size());
  added.operand_count = static_cast<std::uint32_t>(operands.size());
  for (const Handle operand : operands) record_.operand_pool.push_back(id_of(operand));
  added.body = static_cast<BlockId>(record_.blocks.size());
  record_.blocks.resize(record_.blocks.size() + block_count(operation.op));
  sealed_.resize(record_.blocks.size());
  record_.blocks[open.block].push_back(id);
  sites_.push_back({open.block, static_cast<std::uint32_t>(open.position++), given_line,
                    static_cast<std::uint16_t>(stack_.size() - 1)});
  if (operation.op == Op::assign) mark_assigned(id_of(operands[0]));
  return id;
}

void Recorder::count_exit(OpId jump) {
  exits_.insert(jump);
  if (exits_.size() <= max_exits) return;
  fail(ErrorKind::limit_exceeded, {},
       "the kernel has more than 2,048 device-controlled exits: if a native loop is left through "
       "if_, use range or forever instead");
}

// A jump is an exit if it skips something, which may be recorded before or after it.
void Recorder::note_possible_exit(OpId jump, std::size_t depth) {
  for (std::size_t inner = depth + 1; inner < stack_.size(); ++inner) {
    const OpenBlock& outer = stack_[inner - 1];
    const std::vector<OpId>& block = record_.blocks[outer.block];
    if (outer.position == block.size()) {
      jumps_out_of_[stack_[inner].owner].push_back(jump);
    } else if (!is_jump(record_[block[outer.position]].op)) {
      count_exit(jump);
    }
  }
}

std::optional<Choice> Recorder::enclosing_choice() const {
  const auto open =
      std::ranges::find_if(stack_.rbegin(), stack_.rend(),
                           [](const OpenBlock& block) { return block.choice.has_value(); });
  return open == stack_.rend() ? std::nullopt : open->choice;
}

void Recorder::mark_assigned(OpId target) {
  if (record_[target].op == Op::lane) target = record_.operands(record_[target])[0];
  if (record_[target].op != Op::element) record_.operations[target].assigned = true;
}

Handle Recorder::emit(Op op, Type type, std::span<const Handle> operands, std::uint64_t immediate,
                      Location where) {
  note_line(where);
  settle();
  return handle_of(put(op, type, operands, immediate, where), type);
}

const Operation* Recorder::root_of(Handle slice) const {
  if (error_ || id_of(slice) >= sites_.size()) return nullptr;
  const Operation* memory = &record_[id_of(slice)];
  while (memory->op == Op::subslice || memory->op == Op::reinterpret)
    memory = &record_[record_.operands(*memory)[0]];
  return memory;
}

Handle Recorder::next_parameter(Op op, Type type) {
  if (op == Op::buffer) return emit(op, type, {}, buffers_bound_++, {});
  const bool has_overflowed =
      std::ranges::count(signature().overflowed_scalars, scalars_bound_) != 0;
  const Handle scalar = emit(op, type, {}, scalars_bound_++, {});
  return has_overflowed ? emit(Op::copy, type, {{scalar}}, overflowed_number, {}) : scalar;
}

std::uint64_t Recorder::intern(std::string_view bytes) {
  const auto [entry, is_new] = blob_ids_.try_emplace(std::string(bytes), record_.blobs.size());
  if (is_new) record_.blobs.emplace_back(bytes);
  return entry->second;
}

void* Recorder::reference_storage(Handle place, std::size_t bytes) {
  // Larger than a device value, so that a struct laid over one does not find another behind it.
  const std::size_t words = std::max<std::size_t>(4, (bytes + 7) / 8);
  if (id_of(place) >= sites_.size()) return references_.emplace_back(words).data();
  Reference*& storage = sites_[id_of(place)].reference;
  if (storage == nullptr || storage->size() < words) storage = &references_.emplace_back(words);
  if (!paths_.is_probing()) referenced_.push_back(id_of(place));
  return storage->data();
}

// Nothing may read a reference again after `memcpy` has written to it.
void Recorder::require_intact_references() {
  for (const OpId id : std::exchange(referenced_, {})) {
    if (sites_[id].reference->front() != handle_of(id, {}).bits) {
      reject_raw_bytes(record_[id].where);
    }
  }
}

std::uint8_t Recorder::exchange_relaxations(std::uint8_t bits) {
  return std::exchange(relaxations_, bits);
}

bool Recorder::is_open(Frame frame) const {
  return !error_ && frame >= 0 && std::cmp_less(frame, stack_.size());
}

Frame Recorder::push(OpId owner, unsigned arm, std::optional<Choice> choice, bool is_long_run) {
  const Op op = error_ ? Op::scope : record_[owner].op;
  const int nesting = stack_.back().nesting + (op == Op::branch || op == Op::loop ? 1 : 0);
  if (nesting > max_nesting || stack_.size() >= max_open_blocks) {
    fail(ErrorKind::limit_exceeded, {},
         "device branches and loops nest more than 32 deep (each else if_ is one level deeper, and "
         "a device condition cannot end a recursion)");
  }
  if (error_) return detail::no_frame;
  stack_.push_back({record_[owner].body + arm, owner, choice, nesting,
                    is_long_run || stack_.back().in_long_run});
  return static_cast<Frame>(stack_.size() - 1);
}

detail::BranchEntry Recorder::enter_branch(Handle condition, Location where) {
  const OpId id = id_of(emit(Op::branch, {}, {{condition}}, 0, where));
  if (error_) {
    // Vary the answer, so that a native loop or a recursion that waits for one comes to an end.
    return {detail::no_frame, std::popcount(calls_since_error_) % 2 == 0};
  }
  const Choice choice = paths_.choose_arm(id, enclosing_choice(), stack_.back().in_long_run);
  return {push(id, static_cast<unsigned>(choice.way), choice, false), choice.way == 0};
}

detail::LoopEntry Recorder::enter_loop(std::span<const Handle> bounds, std::uint64_t immediate,
                                       Location where) {
  const Handle counter =
      emit(Op::loop, bounds.empty() ? Type{} : bounds[0].type(), bounds, immediate, where);
  // An endless loop cannot be skipped: the function may end there without returning a value.
  if (error_) return {detail::no_frame, bounds.empty() ? 1 : 0, counter};
  last_fork_ = line_;
  const auto [choice, trips] =
      paths_.choose_trips(id_of(counter), enclosing_choice(), bounds.empty(),
                          stack_.back().in_long_run, landing_of(Op::continue_loop, stack_.size()));
  if (trips == 0) return {detail::no_frame, 0, counter};
  return {push(id_of(counter), 0, choice, trips == Paths::long_trips), trips, counter};
}

Frame Recorder::enter_block(Op op, std::span<const Handle> operands, std::uint64_t immediate,
                            Location where) {
  return push(id_of(emit(op, {}, operands, immediate, where)), 0, std::nullopt, false);
}

Handle Recorder::leave_short_circuit(Handle right) {
  settle();
  if (error_) return handle_of(no_op, right.type());
  const OpId owner = stack_.back().owner;
  if (owner == no_op || (record_[owner].op != Op::and_then && record_[owner].op != Op::or_else)) {
    fail(ErrorKind::invalid_kernel, {}, "&& and || work only as operators, not as function calls");
    return handle_of(no_op, right.type());
  }
  const Handle result = handle_of(record_.operands(record_[owner])[0], right.type());
  put(Op::assign, {}, {{result, right}}, 0, {});
  stack_.back().closed = true;
  settle();  // now, or a jump that follows would be recorded as a part of the right side
  return result;
}

void Recorder::close(Frame frame) noexcept {
  if (!is_open(frame)) return;
  for (OpenBlock& open : std::span(stack_).subspan(static_cast<std::size_t>(frame)))
    open.closed = true;
}

void Recorder::note_leaving(const OpenBlock& open, int landing) {
  if (!open.choice) return;
  paths_.note_leaving(*open.choice, landing);
  last_fork_ = record_[open.owner].where;
}

// A guard only marks its block closed. If a loop or a scope is among the closed ones, control
// jumped out of it; otherwise it fell out of each arm.
void Recorder::settle() {
  if (error_ || !stack_.back().closed) return;
  const auto left = std::ranges::find_if(stack_, [&](const OpenBlock& open) {
    return open.closed &&
           (record_[open.owner].op == Op::loop || record_[open.owner].op == Op::scope);
  });
  if (left != stack_.end()) jump(Op::break_out, static_cast<Frame>(left - stack_.begin()));
  while (!error_ && stack_.back().closed) {
    const OpenBlock& open = stack_.back();
    note_leaving(open, falls_through);
    if (open.position != record_.blocks[open.block].size()) diverged();
    sealed_[open.block] = true;
    stack_.pop_back();
  }
}

bool Recorder::put_jump(Op op, std::size_t depth) {
  const std::size_t known = sites_.size();
  const OpId id = put(op, {}, {}, stack_[depth].owner, {});
  if (id != no_op && id >= known) note_possible_exit(id, depth);
  return id != no_op;
}

void Recorder::jump(Op op, Frame frame) {
  const auto depth = static_cast<std::size_t>(frame);
  if (!is_open(frame) || !put_jump(op, depth)) return;
  for (const OpenBlock& open : std::span(stack_).subspan(depth + 1)) {
    note_leaving(open, landing_of(op, depth));
  }
  note_leaving(stack_[depth], falls_through);
  stack_.erase(stack_.begin() + frame, stack_.end());
}

int Recorder::end_trip(Frame frame, int trips_left, const void* stack_end) {
  if (!is_open(frame)) return 0;
  const OpenBlock loop = stack_[static_cast<std::size_t>(frame)];
  jump(Op::continue_loop, frame);
  if (!error_ && loop.in_long_run && !stack_.back().in_long_run) {
    const Paths::Trip next = paths_.end_long_trip({stack_end, stack_start_});
    if (next == Paths::Trip::drifted) {
      fail(ErrorKind::invalid_kernel, record_[loop.owner].where,
           "a host variable changes from trip to trip of this device loop, but the loop's body is "
           "recorded only once\n  make it a device variable, such as an I32 for an int");
    }
    trips_left = next == Paths::Trip::another ? Paths::long_trips : 0;
  }
  if (error_ || trips_left == 0) return 0;
  push(loop.owner, 0, loop.choice, loop.in_long_run);
  return trips_left;
}

void Recorder::leave_scope(Frame frame, std::span<Handle* const> results) {
  if (!is_open(frame)) return;
  const Handle scope = handle_of(stack_[static_cast<std::size_t>(frame)].owner, {});
  // No settling first: a result may have been made in an arm whose guard has closed since.
  for (std::size_t k = 0; k < results.size(); ++k) {
    put(Op::set_result, results[k]->type(), {{scope, *results[k]}}, k, {});
  }
  jump(Op::break_out, frame);
  for (std::size_t k = 0; k < results.size(); ++k) {
    *results[k] = emit(Op::result, results[k]->type(), {{scope}}, k, {});
  }
}

Frame Recorder::enter_body(Handle owner, unsigned block) {
  return push(id_of(owner), block, std::nullopt, false);
}

void Recorder::record_jump(Op op, Frame target) {
  settle();
  if (is_open(target)) put_jump(op, static_cast<std::size_t>(target));
}

void Recorder::leave_body(Frame frame) {
  settle();
  if (!is_open(frame)) return;
  const OpenBlock& open = stack_[static_cast<std::size_t>(frame)];
  if (open.position != record_.blocks[open.block].size()) diverged();
  sealed_[open.block] = true;
  stack_.erase(stack_.begin() + frame, stack_.end());
}

}  // namespace cubist::trace
