#include <algorithm>
#include <set>
#include <utility>

#include "fuzz/compare.hpp"

namespace cubist::fuzz {
namespace {

using Declared = std::set<std::uint64_t>;

bool is_loop(const Node& node) {
  return node.kind >= Kind::short_range && node.kind <= Kind::while_loop;
}

bool uses_only(const Node& node, const Declared& names) {
  if (node.kind == Kind::variable || node.kind == Kind::array || node.kind == Kind::structs)
    return names.contains(node.number);
  return std::ranges::all_of(node.operands,
                             [&](const Node& each) { return uses_only(each, names); });
}

bool is_well_formed(const Block& block, Declared names, bool in_loop) {
  for (const Node& node : block) {
    if (!uses_only(node, names)) return false;
    if ((node.kind == Kind::break_out || node.kind == Kind::continue_loop) && !in_loop)
      return false;
    Declared inner = names;
    if (is_loop(node)) inner.insert(node.number);
    if (!is_well_formed(node.body, inner, is_loop(node) || (in_loop && node.kind != Kind::call)) ||
        !is_well_formed(node.otherwise, inner, in_loop)) {
      return false;
    }
    if (node.kind == Kind::declare) names.insert(node.number);
  }
  return true;
}

/// The nearest values inside `node` that could stand for it.
void collect_stand_ins(const Node& node, Type type, std::vector<Node>& found) {
  for (const Node& operand : node.operands) {
    const bool is_atomic_member =
        node.is_atomic() && &operand == node.operands.data() && operand.kind == Kind::field;
    if (operand.is_value() && operand.type == type && !is_atomic_member) {
      found.push_back(operand);
    } else {
      collect_stand_ins(operand, type, found);
    }
  }
}

class Shrinker {
 public:
  Shrinker(Kernel& kernel, const std::function<bool(const Kernel&)>& fails)
      : kernel_(kernel), fails_(fails) {}

  void shrink() {
    do {
      has_shrunk_ = false;
      drop_statements(kernel_.body);
      if (!has_shrunk_) simplify(kernel_.body);
      if (kernel_.grid.cubes != Extent{}) attempt(kernel_.grid.cubes, Extent{});
      if (const std::uint64_t units = kernel_.grid.units.volume(); units > 1) {
        attempt(kernel_.grid.units, Extent(units / 2));
      }
    } while (has_shrunk_);
  }

 private:
  /// Keeps the change if the kernel still fails.
  template <class Part>
  bool attempt(Part& part, Part smaller) {
    std::swap(part, smaller);
    if (is_well_formed(kernel_.body, {}, false) && fails_(kernel_)) return has_shrunk_ = true;
    std::swap(part, smaller);
    return false;
  }

  bool splice(Block& block, std::size_t first, std::size_t count, const Block& replacement) {
    Block smaller = block;
    const auto start = smaller.begin() + static_cast<std::ptrdiff_t>(first);
    smaller.insert(smaller.erase(start, start + static_cast<std::ptrdiff_t>(count)),
                   replacement.begin(), replacement.end());
    return attempt(block, std::move(smaller));
  }

  /// From the end, so that a declaration is tried after its uses.
  void drop_statements(Block& block) {
    for (const std::size_t count : {8, 3, 1}) {
      for (std::size_t end = block.size(); end >= count; end -= count)
        splice(block, end - count, count, {});
    }
    for (std::size_t k = block.size(); k-- > 0;) {
      const Node node = block[k];
      const auto unwrap = [&](const Block& inner) {
        return !inner.empty() && splice(block, k, 1, inner);
      };
      if (unwrap(node.body) || unwrap(node.otherwise)) continue;
      drop_statements(block[k].body);
      drop_statements(block[k].otherwise);
    }
  }

  void simplify(Block& block) {
    for (Node& statement : block) {
      simplify_operands(statement);
      simplify(statement.body);
      simplify(statement.otherwise);
    }
  }

  void simplify_operands(Node& node) {
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      // `check` would not notice if atomics whose order matters came to share an element.
      if (k == 0 && node.is_atomic()) continue;
      if (k == 0 && node.kind == Kind::assign) {
        simplify_place(node.operands[k]);
      } else if (k == 1 && node.kind == Kind::strided_while) {
        simplify_operands(node.operands[k]);
      } else {
        simplify_value(node.operands[k]);
      }
    }
  }

  void simplify_place(Node& place) {
    if (place.kind == Kind::variable) return;
    if (place.kind == Kind::lane) simplify_place(place.operands[0]);
    simplify_value(place.operands[1]);
  }

  void simplify_value(Node& node) {
    if (node.kind == Kind::constant) return;
    if (node.is_value()) {
      const Element element = node.type.element;
      const std::uint64_t one = node.type.is_float() ? detail::encode_float(element, 1) : 1;
      std::vector<Node> smaller{{Kind::constant, node.type, 0}, {Kind::constant, node.type, one}};
      collect_stand_ins(node, node.type, smaller);
      for (const Node& candidate : smaller) {
        if (attempt(node, candidate)) return simplify_value(node);
      }
    }
    simplify_operands(node);
  }

  Kernel& kernel_;
  const std::function<bool(const Kernel&)>& fails_;
  bool has_shrunk_ = false;
};

}  // namespace

Kernel shrink(Kernel kernel, const std::function<bool(const Kernel&)>& fails) {
  Shrinker(kernel, fails).shrink();
  return kernel;
}

}  // namespace cubist::fuzz
