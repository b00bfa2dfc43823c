#include "trace/record/index_products.hpp"

#include <algorithm>
#include <utility>
#include <vector>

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
    case Op::add_sat:
    case Op::sub_sat: return is_index(operation) ? 2 : 0;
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

using Edges = std::vector<std::pair<OpId, OpId>>;

OpId root_of(const Record& record, OpId memory) {
  while (record[memory].op == Op::subslice || record[memory].op == Op::element ||
         record[memory].op == Op::lane)
    memory = record.operands(record[memory])[0];
  return memory;
}

/// The local and shared arrays of `Index` that are only read and assigned, and so can have a twin
/// for their high words.
OpIds plain_arrays(const Record& record) {
  OpIds arrays = find_operations(record, [](const Operation& operation) {
    return (operation.op == Op::local || operation.op == Op::shared) && is_index(operation);
  });
  for (const Operation& user : record.operations) {
    const bool takes_first =
        user.op == Op::reinterpret || user.op == Op::atomic || user.op == Op::compare_exchange;
    if (!takes_first && role_of(user.op) != Role::intrinsic) continue;
    const std::span<const OpId> in = record.operands(user);
    for (const OpId memory : takes_first ? in.first(1) : in) arrays.erase(root_of(record, memory));
  }
  return arrays;
}

/// The data-flow edges on which a second word costs memory, an exchange between units or a loop's
/// form. Only a product is followed along them.
Edges costly_edges(const Record& record) {
  const OpIds arrays = plain_arrays(record);
  Edges edges;
  for (OpId id = 0; id < record.operations.size(); ++id) {
    const std::span<const OpId> in = record.operands(record[id]);
    const Op op = record[id].op;
    if (op == Op::assign || op == Op::element) {
      const OpId array = root_of(record, in[0]);
      if (arrays.contains(array))
        edges.push_back(op == Op::assign ? std::pair(in[1], array) : std::pair(array, id));
    } else if (is_index(record[id]) && op == Op::loop) {
      for (const OpId bound : in.first(2)) edges.emplace_back(bound, id);
    } else if (is_index(record[id]) && role_of(op) == Role::exchange) {
      edges.emplace_back(in[0], id);
    }
  }
  return edges;
}

}  // namespace

IndexProducts find_index_products(const Record& record) {
  if (record.signature.index_bits == 64) return {};
  const OpIds products = find_operations(record, is_product);
  if (products.empty()) return {};
  ValueFlow flow(record, [&](const Operation& op) { return index_operands(record, op); });
  const Edges costly = costly_edges(record);
  ValueFlow everywhere = flow;
  for (const auto& [from, to] : costly) everywhere.connect(from, to);
  const OpIds large = everywhere.downstream(products);
  for (const auto& [from, to] : costly) {
    if (!large.contains(to)) continue;
    flow.connect(from, to);
    if (record[to].op == Op::loop) flow.connect(record.operands(record[to])[2], to);
  }
  OpIds sinks = large;
  std::erase_if(sinks, [&](OpId id) {
    const Operation& operation = record[id];
    return !reads_high_bits(operation) || index_operands(record, operation) == 0;
  });
  OpIds wide = flow.upstream(sinks);

  // A product that has its high word is also compared by it, and then so is the other side.
  const auto is_true_product = [&](OpId id) {
    return is_index(record[id]) && large.contains(id) && wide.contains(id);
  };
  const OpIds comparisons = find_operations(record, [&](const Operation& operation) {
    return operation.op >= Op::eq && operation.op <= Op::ge &&
           is_index(record[record.operands(operation)[0]]);
  });
  for (const OpId id : comparisons) {
    for (const OpId side : record.operands(record[id])) flow.connect(side, id);
  }
  for (std::size_t known = 0; known != sinks.size();) {
    known = sinks.size();
    for (const OpId id : comparisons) {
      if (std::ranges::any_of(record.operands(record[id]), is_true_product)) sinks.insert(id);
    }
    wide = flow.upstream(sinks);
  }
  std::erase_if(wide, [&](OpId id) { return !is_index(record[id]) && !sinks.contains(id); });
  return {std::move(wide), large};
}

}  // namespace cubist::trace
