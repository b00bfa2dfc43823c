#include "trace/index_products.hpp"

#include <algorithm>

namespace cubist::trace {
namespace {

bool is_index(const Operation& operation) { return operation.type.element == Element::index; }

bool is_users(const Operation& operation) { return (operation.immediate & hint::trusted) == 0; }

bool is_product(const Operation& operation) {
  return (operation.op == Op::mul || operation.op == Op::shl) && is_index(operation) &&
         is_users(operation);
}

unsigned index_operands(const Record& record, const Operation& operation) {
  switch (operation.op) {
    case Op::cast: return is_index(record[record.operands(operation)[0]]) ? 1 : 0;
    case Op::neg:
    case Op::abs:
    case Op::bit_not:
    case Op::shl:
    case Op::shr: return is_index(operation) ? 1 : 0;
    default: return operation.op <= Op::bit_xor && is_index(operation) ? 2 : 0;
  }
}

bool reads_high_bits(const Operation& operation) {
  const Type to = operation.type;
  switch (operation.op) {
    case Op::div:
    case Op::rem:
    case Op::floor_mod:
    case Op::shr: return is_index(operation) && is_users(operation);
    case Op::cast: return !to.is_integer() || bit_width(to.element, 32) == 64;
    default: return false;
  }
}

}  // namespace

OpIds find_double_words(const Record& record) {
  if (record.signature.index_bits == 64) return {};
  const OpIds products = find_operations(record, is_product);
  if (products.empty()) return {};
  const ValueFlow flow(record, [&](const Operation& op) { return index_operands(record, op); });
  OpIds sinks = flow.downstream(products);
  std::erase_if(sinks, [&](OpId id) {
    const Operation& operation = record[id];
    return !reads_high_bits(operation) || index_operands(record, operation) == 0;
  });
  OpIds wide = flow.upstream(sinks);
  std::erase_if(wide, [&](OpId id) { return !is_index(record[id]) && !sinks.contains(id); });
  return wide;
}

}  // namespace cubist::trace
