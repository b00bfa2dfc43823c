// The calls of cubist/detail/recording.hpp that make values and arrays.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "cubist/detail/arguments.hpp"
#include "cubist/detail/recording.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "trace/host_operands.hpp"
#include "trace/numbers.hpp"
#include "trace/record/hints.hpp"
#include "trace/record/matrix_tile.hpp"
#include "trace/record/nesting.hpp"
#include "trace/typing.hpp"

namespace cubist::detail {
namespace {

using trace::coerce;
using trace::Recorder;
using trace::recorder_at;

enum class Gives : std::uint8_t { same, boolean, count };
struct LanewiseRule {
  Family takes;
  Gives gives;
};
#define CUBIST_RULE(name, takes, gives) LanewiseRule{Family::takes, Gives::gives},
constexpr std::array lanewise_rules{CUBIST_LANEWISE_OPS(CUBIST_RULE)};
#undef CUBIST_RULE

Location line_of(std::initializer_list<Operand> operands) {
  const auto* located = std::ranges::find_if(
      operands, [](const Operand& operand) { return operand.where.line != 0; });
  return located == operands.end() ? Location{} : located->where;
}

/// Rejects a type that no `Vec` can have, and gives a harmless one in its place.
Type checked_width(Type type, Location where) {
  if (type.width <= max_vector_width && std::has_single_bit(static_cast<unsigned>(type.width)))
    return type;
  reject(where, "a vector has 1, 2, 4, 8, 16, 32 or 64 lanes, not " + std::to_string(type.width));
  return type.lane();
}

void require_possible_order(AtomicMode mode, Location where) {
  const auto order = static_cast<std::memory_order>(mode.order);
  if (order == std::memory_order_relaxed || order == std::memory_order_seq_cst) return;
  const bool releases = order == std::memory_order_release || order == std::memory_order_acq_rel;
  if (mode.combine == Combine::load && releases) {
    reject(where, "an atomic load cannot release: its order is relaxed, acquire or seq_cst");
  } else if (mode.combine == Combine::store && order != std::memory_order_release) {
    reject(where, "an atomic store cannot acquire: its order is relaxed, release or seq_cst");
  }
}

Handle as_given(Recorder& recorder, const Operand& value) {
  const bool untyped = value.handle.origin == Origin::number;
  return coerce(recorder, value, untyped ? Type{Element::index} : value.handle.type());
}

}  // namespace

void reject(Location where, const std::string& message) {
  if (Recorder* recorder = Recorder::current()) {
    recorder->fail(ErrorKind::invalid_kernel, where, message);
  } else {
    throw Error(ErrorKind::invalid_argument,
                where.file != nullptr ? trace::to_string(where) + ": " + message : message);
  }
}

void require(Type type, Family family, Location where) {
  static constexpr std::array needed{"a value", "a number", "an integer", "a float",
                                     "an integer or a Bool"};
  if (belongs(type, family)) return;
  reject(where,
         type.name() + " is used where " + needed[static_cast<std::size_t>(family)] + " is needed");
}

Handle make(Type type, const Operand& value) {
  const bool from_host = value.handle.origin != Origin::recorded;
  if (Recorder::current() == nullptr && from_host && type.width == 1) {
    // An argument that decays, as `pow(beta, step)` does, may leave the range of F32 unharmed.
    std::uint64_t bits = trace::host_bits(value, type.element);
    if (trace::has_short_range(type.element)) {
      trace::refuse_if_vanishing(value, type.element);
      if (trace::has_overflowed(value.handle, type.element)) bits |= trace::overflow_mark;
    }
    return {bits, type.element, 1, Origin::constant};
  }
  Recorder& recorder = recorder_at(value.where);
  type = checked_width(type, value.where);
  const Handle coerced = coerce(recorder, value, type);
  const bool is_new = from_host || coerced.bits != value.handle.bits;
  return is_new ? coerced : recorder.emit(Op::copy, type, {{coerced}}, 0, value.where);
}

void assign(Handle& variable, const Operand& value) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) {
    variable = make(variable.type(), value);
  } else {
    recorder->emit(Op::assign, {}, {{variable, coerce(*recorder, value, variable.type())}}, 0,
                   value.where);
  }
}

Handle apply(Op op, std::initializer_list<Operand> operands) {
  const Location where = line_of(operands);
  Recorder& recorder = recorder_at(where);
  const LanewiseRule rule = lanewise_rules[static_cast<std::size_t>(op)];
  Type type = trace::common_type(operands, {});
  require(type, rule.takes, where);
  if (const auto exact = trace::meet_host_operands(op, type, operands)) return *exact;
  const std::uint64_t hints = trace::hints_for(op, type, operands, where);
  std::array<Handle, 3> values;
  std::ranges::transform(operands, values.begin(),
                         [&](const Operand& operand) { return coerce(recorder, operand, type); });
  if (rule.gives != Gives::same)
    type.element = rule.gives == Gives::count ? Element::u32 : Element::boolean;
  return recorder.emit(op, type, std::span(values).first(operands.size()), hints, where);
}

Handle select(const Operand& condition, const Operand& yes, const Operand& no) {
  Recorder& recorder = recorder_at(condition.where);
  Type type = trace::common_type({{yes, no}}, {});
  if (!condition.broadcasts) type.width = condition.handle.width;
  const std::array values{coerce(recorder, condition, condition.handle.type()),
                          coerce(recorder, yes, type), coerce(recorder, no, type)};
  return recorder.emit(Op::select, type, values, 0, condition.where);
}

Handle convert(Op op, Type type, const Operand& value) {
  Recorder& recorder = recorder_at(value.where);
  const Type given = value.handle.type();
  type = checked_width(type, value.where);
  if (op == Op::bit_cast) {
    require(given, Family::number, value.where);
    require(type, Family::number, value.where);
    if (given.bytes() != type.bytes()) {
      reject(value.where, "bit_cast needs types of one size, but " + given.name() + " has " +
                              std::to_string(given.bytes()) + " bytes and " + type.name() +
                              " has " + std::to_string(type.bytes()));
    }
  }
  return recorder.emit(op, type, {{as_given(recorder, value)}}, 0, value.where);
}

Handle record(Op op, Type type, std::span<const Operand> operands, std::uint64_t immediate,
              Location where) {
  Recorder& recorder = recorder_at(where);
  std::array<Handle, 4> few;
  std::vector<Handle> many(operands.size() > few.size() ? operands.size() : 0);
  const std::span<Handle> values = many.empty() ? std::span(few).first(operands.size()) : many;
  const bool first_is_memory = trace::role_of(op) == trace::Role::on_memory;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    values[k] = k == 0 && first_is_memory ? operands[k].handle : as_given(recorder, operands[k]);
  }
  if ((op == Op::atomic || op == Op::compare_exchange) && type.bytes() < 2) {
    reject(where, "atomics work on 16, 32 and 64 bits, not on " + type.name());
  }
  if (op == Op::reinterpret && (!recorder.checks() || trace::is_cubists_own(where))) {
    immediate = trace::hint::trusted;
  }
  if (op == Op::atomic) require_possible_order(AtomicMode::unpack(immediate), where);
  return recorder.emit(op, checked_width(type, where), values, immediate, where);
}

std::uint64_t intern(std::string_view bytes, Location where) {
  return recorder_at(where).intern(bytes);
}

void* reference_storage(Handle place, Location where, std::size_t bytes) {
  return recorder_at(where).reference_storage(place, bytes);
}

void reject_raw_bytes(const Handle& value, Location where) {
  // Outside a kernel a value is only its number, and may be copied in any way.
  if (value.origin == Origin::constant) return;
  if (value.origin == Origin::number && value.bits == UINT64_MAX)  // as `HostCounter` leaves it
    return reject(where,
                  "this range has a negative start or step, so declare its counter as an I32");
  if (Recorder* recorder = Recorder::current()) recorder->reject_raw_bytes(where);
}

Handle allocate(Op op, Type element, const Operand& count) {
  Recorder& recorder = recorder_at(count.where);
  element = checked_width(element, count.where);
  const std::size_t limit =
      op == Op::shared ? recorder.target().max_shared_bytes : recorder.target().max_local_bytes;
  if (count.handle.element == Element::i64 && static_cast<std::int64_t>(count.handle.bits) < 0) {
    reject(count.where, "an array cannot have " + trace::spell_number(count.handle) + " elements");
  } else if (count.handle.bits > limit / element.bytes()) {
    const std::uint64_t bytes =
        std::min(count.handle.bits, ~std::uint64_t{0} / element.bytes()) * element.bytes();
    recorder.fail(ErrorKind::limit_exceeded, count.where,
                  "this array needs " + std::to_string(bytes) + " bytes of " +
                      std::string(trace::name_of(op)) + " memory, and the device has " +
                      std::to_string(limit));
  }
  return recorder.emit(op, element, {}, count.handle.bits, count.where);
}

Handle constant_table(Type element, std::span<const Handle> numbers, Location where) {
  Recorder& recorder = recorder_at(where);
  if (numbers.size() % static_cast<std::size_t>(element.width) != 0) {
    reject(where, std::to_string(numbers.size()) + " numbers do not fill whole elements of " +
                      element.name());
  }
  static_assert(std::endian::native == std::endian::little);
  std::string bytes;
  for (const Handle number : numbers) {
    if (number.origin == Origin::recorded)
      reject(where, "constants takes host numbers, not device values");
    const auto bits =
        std::bit_cast<std::array<char, 8>>(trace::host_bits({number, where}, element.element));
    bytes.append(bits.data(), element.lane().bytes());
  }
  return recorder.emit(Op::constants, element, {}, recorder.intern(bytes), where);
}

MemoryFacts describe_memory(Handle slice, Location where) {
  const Recorder& recorder = recorder_at(where);
  const trace::Signature& signature = recorder.signature();
  const trace::Operation* root = recorder.root_of(slice);
  const Op op = root != nullptr ? root->op : Op::local;
  constexpr unsigned of_arrays = 16;
  if (op != Op::buffer) return {op, of_arrays, recorder.checks(), op != Op::constants};
  const trace::BufferParameter& own = signature.buffers[root->immediate];
  const auto writes_it = [&](const trace::BufferParameter& each) {
    return each.writable && each.alias_group == own.alias_group;
  };
  return {op, own.alignment, recorder.checks(), std::ranges::any_of(signature.buffers, writes_it)};
}

std::uint8_t exchange_relaxations(std::uint8_t bits) noexcept {
  Recorder* recorder = Recorder::current();
  return recorder != nullptr ? recorder->exchange_relaxations(bits) : relax::fuse;
}

void begin_run() { Recorder::begin_run(); }

Handle next_parameter(Op op, Type type) { return recorder_at({}).next_parameter(op, type); }

}  // namespace cubist::detail

cubist::trace::Bounds cubist::trace::exchange_bounds(Bounds bounds) noexcept {
  Recorder* recorder = Recorder::current();
  return recorder != nullptr ? recorder->exchange_bounds(bounds) : Bounds::of_launch;
}

int cubist::trace::nesting() noexcept {
  const Recorder* recorder = Recorder::current();
  return recorder != nullptr ? recorder->nesting() : 0;
}

const cubist::Target& cubist::target(Location where) { return trace::recorder_at(where).target(); }

cubist::Extent cubist::cube_shape(Location where) {
  return trace::recorder_at(where).signature().units;
}
