#include "trace/record/value_flow.hpp"

#include <map>
#include <utility>

namespace cubist::trace {

ValueFlow::ValueFlow(const Record& record, const std::function<unsigned(const Operation&)>& carried)
    : users_(record.operations.size()), sources_(record.operations.size()) {
  std::map<std::pair<OpId, std::uint64_t>, OpId> results;
  for (const OpId id : find_operations(record, [](auto& op) { return op.op == Op::result; }))
    results[{record.operands(record[id])[0], record[id].immediate}] = id;

  for (OpId id = 0; id < record.operations.size(); ++id) {
    const Operation& operation = record[id];
    const std::span<const OpId> in = record.operands(operation);
    switch (operation.op) {
      case Op::copy:
      case Op::splat:
      case Op::lane: connect(in[0], id); break;
      case Op::select:
        for (const OpId arm : in.subspan(1)) connect(arm, id);
        break;
      case Op::assign: {
        const OpId target = whole_of(record, in[0]);
        if (record[target].op != Op::element) connect(in[1], target);
        break;
      }
      case Op::set_result:
        if (const auto result = results.find({in[0], operation.immediate}); result != results.end())
          connect(in[1], result->second);
        break;
      default:
        for (const OpId source : in.first(std::min<std::size_t>(in.size(), carried(operation))))
          connect(source, id);
    }
  }
}

void ValueFlow::connect(OpId from, OpId to) {
  users_[from].push_back(to);
  sources_[to].push_back(from);
}

OpIds ValueFlow::close(OpIds reached, const Edges& edges) {
  std::vector<OpId> pending(reached.begin(), reached.end());
  while (!pending.empty()) {
    const OpId id = pending.back();
    pending.pop_back();
    for (const OpId next : edges[id]) {
      if (reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

OpIds find_operations(const Record& record, const std::function<bool(const Operation&)>& wanted) {
  OpIds found;
  for (OpId id = 0; id < record.operations.size(); ++id) {
    if (wanted(record[id])) found.insert(id);
  }
  return found;
}

OpId whole_of(const Record& record, OpId place) {
  return record[place].op == Op::lane ? record.operands(record[place])[0] : place;
}

OpIds assigned_in(const Record& record, BlockId block) {
  OpIds targets;
  for (const OpId id : record.blocks[block]) {
    const Operation& operation = record[id];
    if (operation.op == Op::assign) targets.insert(whole_of(record, record.operands(operation)[0]));
    for (unsigned arm = 0; arm < block_count(operation.op); ++arm)
      targets.merge(assigned_in(record, operation.body + arm));
  }
  return targets;
}

}  // namespace cubist::trace
