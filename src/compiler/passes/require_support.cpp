#include <atomic>
#include <string>

#include "compiler/passes/passes.hpp"
#include "cubist/detail/async_shapes.hpp"
#include "cubist/error.hpp"
#include "cubist/lang/atomic.hpp"

namespace cubist::passes {
namespace {

using trace::Op;

/// What the operation needs and the target lacks; empty if there is nothing.
std::string lacking(const trace::Operation& operation, const Support& supports, int index_bits) {
  const Type type = operation.type.lane();
  const bool is_wide = trace::bit_width(type.element, index_bits) == 64;
  // A ballot has as many bits as a plane has units, until something else computes with it.
  const bool computes = operation.op != Op::plane_ballot && operation.op != Op::copy;
  if (is_wide && computes && !(type.is_float() ? supports.float64 : supports.int64)) {
    return type.name();
  }
  const auto unless_met = [&](trace::Need need) {
    return std::string(need.is_met != nullptr && supports.*need.is_met ? "" : need.what);
  };
  switch (operation.op) {
    case Op::atomic:
    case Op::compare_exchange:
      if (is_wide && !supports.wide_atomics) return "atomics on " + type.name();
      [[fallthrough]];
    case Op::fence: {
      const auto order = std::memory_order{detail::AtomicMode::unpack(operation.immediate).order};
      const bool is_allowed = supports.ordered_atomics || order == std::memory_order_relaxed;
      return is_allowed ? "" : "atomics and fences with an order";
    }
    case Op::async_commit:
    case Op::async_wait:
      switch (static_cast<detail::Pending>(operation.immediate % 4)) {
        case detail::Pending::copies: return "";
        case detail::Pending::products: return unless_met(trace::needs::warpgroup_products);
        default: return unless_met(trace::needs::box_copies);
      }
    default: return unless_met(trace::schema_of(operation.op).needs);
  }
}

bool has_no_line(const trace::Operation& operation) {
  return operation.where.line == 0 || operation.op == Op::argument || operation.op == Op::buffer ||
         operation.op == Op::constant;
}

/// What a variable was first given.
const trace::Operation& source_of(const trace::Record& record, trace::OpId id) {
  while (record[id].op == Op::copy) id = record.operands(record[id]).front();
  return record[id];
}

}  // namespace

void require_support(const trace::Record& record, const Target& target) {
  const trace::Signature& signature = record.signature;
  const auto refusal = [&](const std::string& where, const std::string& what) {
    return Error(ErrorKind::unsupported,
                 where + ": this " + target.backend + " device does not support " + what);
  };
  if (signature.index_bits == 64 && !target.supports.int64) {
    throw refusal(signature.name, "an Index of 64 bits, which a launch this large needs");
  }
  // A parameter has no line, so its first use is named if there is one.
  std::string of_a_parameter;
  for (const trace::Operation& operation : record.operations) {
    std::string what = lacking(operation, target.supports, signature.index_bits);
    for (const trace::OpId id : record.operands(operation)) {
      if (what.empty())
        what = lacking(source_of(record, id), target.supports, signature.index_bits);
    }
    if (what.empty()) continue;
    if (!has_no_line(operation)) {
      throw refusal(trace::to_string(operation.where), what);
    }
    of_a_parameter = what;
  }
  if (!of_a_parameter.empty()) throw refusal(signature.name, of_a_parameter);
}

}  // namespace cubist::passes
