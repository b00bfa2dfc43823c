#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "fuzz/kernel.hpp"

namespace cubist::fuzz {
namespace {

using std::string;
using std::to_string;
using Strings = std::vector<string>;

/// The most lanes of a buffer that are shown.
constexpr std::size_t most_shown = 24;

string joined(const Strings& parts, const string& separator = ", ") {
  string text;
  for (const string& part : parts) text += (text.empty() ? "" : separator) + part;
  return text;
}

string applied(std::string_view function, const Strings& arguments) {
  return string(function) + "(" + joined(arguments) + ")";
}

string spell(Extent extent) {
  return "{" + joined({to_string(extent.x), to_string(extent.y), to_string(extent.z)}) + "}";
}

string position_name(std::uint64_t which) {
  static constexpr std::array names{"absolute_pos", "unit_pos",    "cube_pos",
                                    "cube_dim",     "cube_count",  "plane_pos",
                                    "plane_dim",    "plane_count", "unit_pos_plane"};
  static constexpr std::array axes{"_x", "_y", "_z", ""};
  return string(names[which / 4]) + axes[which % 4];
}

/// The arguments of an atomic operation, and then its order and scope unless they are the default.
Strings with_mode(Strings arguments, const Node& node) {
  static constexpr std::array orders{"relaxed", "consume", "acquire",
                                     "release", "acq_rel", "seq_cst"};
  const auto mode = detail::AtomicMode::unpack(node.number);
  if (mode.order != 0 || mode.scope == Scope::cube)
    arguments.push_back(string("std::memory_order_") + orders[mode.order]);
  if (mode.scope == Scope::cube) arguments.emplace_back("Scope::cube");
  return arguments;
}

string definition(const string& name, const StructLayout& layout) {
  string text = "struct " + name + " {";
  for (std::size_t k = 0; k < layout.members.size(); ++k) {
    const string type = layout.members[k].name();
    text += " " + (layout.atomics.contains(k) ? "Atomic<" + type + ">" : type) + " m" +
            to_string(k) + ";";
  }
  return text + " };";
}

/// An image has the type of its array.
string lambda_of(const Formula& formula) {
  constexpr std::string_view image = "[](Image";
  return formula.text.starts_with(image) ? "[](auto" + string(formula.text.substr(image.size()))
                                         : string(formula.text);
}

/// A value of a fixed type becomes a `Float` or an `Int` only by a cast.
string call_of_formula(const Node& node, Strings arguments) {
  const Formula& formula = formulas()[node.number];
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    using enum Formula::Role;
    const Formula::Role role = formula.parameters[k].role;
    if (role != real && role != integer) continue;
    arguments[k] = applied(role == real ? "cast<Float>" : "cast<Int>",
                           {"type_of<" + node.operands[k].type.name() + ">", arguments[k]});
  }
  return applied(lambda_of(formula), arguments);
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel) {}

  string print() {
    const string body = block(kernel_.body, "");
    Strings parameters;
    string text = "// Grid{.cubes = " + spell(kernel_.grid.cubes) +
                  ", .units = " + spell(kernel_.grid.units) + "}\n";
    for (const std::size_t k : used_buffers_) {
      const BufferArgument& buffer = kernel_.buffers[k];
      const string element = buffer.structs ? "S" + to_string(k) : buffer.type.name();
      parameters.push_back(string("Slice<") + (buffer.writable ? "" : "const ") + element + "> b" +
                           to_string(k));
      text += "// b" + to_string(k) + ": " + describe(buffer) + "\n";
      if (!buffer.structs) continue;
      text += definition(element, *buffer.structs) + "  // the words above hold " +
              to_string(buffer.structs->count) +
              (buffer.structs->has_columns ? " in a StructOfArrays\n" : " in a Buffer\n");
    }
    for (const std::size_t k : used_struct_arrays_)
      text += definition("P" + to_string(k), kernel_.struct_arrays[k]) + "\n";
    for (std::size_t k = 0; k < kernel_.scalars.size(); ++k) {
      const Node& scalar = kernel_.scalars[k];
      if (!used_scalars_.contains(k) && scalar.type.element != Element::index) continue;
      parameters.push_back(scalar.type.name() + " s" + to_string(k));
      text += "// s" + to_string(k) + ": " + expression(scalar) + "\n";
    }
    if (body.find("without_nan") != string::npos) {
      text += "auto without_nan(auto x) { return select(isnan(x), 0, x); }\n";
    }
    return text + "void " + applied("seed_" + to_string(kernel_.seed), parameters) +
           " {\n  StrictMath strict;" + body.substr(1) + "\n";
  }

 private:
  [[nodiscard]] string describe(const BufferArgument& buffer) const {
    const Allocation& allocation = kernel_.allocations[buffer.allocation];
    const std::size_t lanes = buffer.length * buffer.type.width;
    Strings shown;
    for (std::size_t k = 0; k < std::min(lanes, most_shown); ++k) {
      shown.push_back(fuzz::spell(allocation.element, allocation.lanes[buffer.first_lane + k]));
    }
    if (lanes > most_shown) shown.emplace_back("...");
    return to_string(buffer.length) + " elements from lane " + to_string(buffer.first_lane) +
           " of allocation " + to_string(buffer.allocation) + ": " + joined(shown);
  }

  string block(const Block& statements, const string& indent) {
    string text = "{\n";
    for (const Node& node : statements)
      text += indent + "  " + statement(node, indent + "  ") + "\n";
    return text + indent + "}";
  }

  string statement(const Node& node, const string& indent) {
    const Strings in = operands_of(node);
    const string name = "v" + to_string(node.number);
    const string trips = to_string(max_trips);
    const string hint = node.hint == 0 ? "" : ".unrolled(" + to_string(node.hint) + ")";
    const string body = block(node.body, indent);
    switch (node.kind) {
      case Kind::declare: return "auto " + name + " = " + in[0] + ";";
      case Kind::assign: return in[0] + " = " + in[1] + ";";
      case Kind::discard: return in[0] + ";";
      case Kind::barrier:
        return std::array{"sync_plane();", "sync_cube();", "sync_storage();"}[node.number];
      case Kind::fence: return applied("atomic_fence", with_mode({}, node)) + ";";
      case Kind::branch:
        return "if_ (" + in[0] + ") " + body +
               (node.otherwise.empty() ? "" : " else " + block(node.otherwise, indent));
      case Kind::choice:
        return "switch_ (" + in[0] + ", {0, 2}) { case 0: " + body +
               (node.number == 0 ? " break;" : "") + " case 2: " + block(node.otherwise, indent) +
               " }";
      case Kind::long_range:
        return "for (auto " + name + " : " + applied("range", in) + hint + ") " + body;
      case Kind::short_range: {
        const string span = in[0] + " % " + trips;
        const Strings bounds = in.size() == 1
                                   ? Strings{span}
                                   : Strings{in[1], applied("add_sat", {in[1], span}), in[2]};
        return "for (auto " + name + " : " + applied("range", bounds) + hint + ") " + body;
      }
      case Kind::strided_while: {
        const StridedWhile loop(node);
        const string symbol(
            lanewise_operations()[static_cast<std::size_t>(loop.comparison)].symbol());
        const string next = name + "_next";
        return "auto " + next + " = " + in[0] + ", " + name + "_end = " + expression(loop.end) +
               ";\n" + indent + "while_ (" + next + " " + symbol + " " + name + "_end) {\n" +
               indent + "  auto " + name + " = " + next + "; " + next +
               " += " + expression(loop.step) + ";" + body.substr(1);
      }
      case Kind::unroll:
        return "for (I32 " + name + " : unroll(" + to_string(node.operands[0].number) + ")) " +
               body;
      case Kind::each_element: return "for (auto& " + name + " : " + in[0] + ") " + body;
      case Kind::while_loop:
        return "U32 " + name + " = 0;\n" + indent + "while_ (" + name + "++ < " + trips + " && " +
               in[0] + ") " + body;
      case Kind::call: return (node.hint == 0 ? "call([&] " : "outline([&] ") + body + ");";
      case Kind::break_out: return "break;";
      case Kind::continue_loop: return "continue;";
      default: return "return;";
    }
  }

  Strings operands_of(const Node& node) {
    Strings operands;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const string text = expression(node.operands[k]);
      operands.push_back(hides_nan(node, k) ? applied("without_nan", {text}) : text);
    }
    return operands;
  }

  string expression(const Node& node) {
    const string text = spell_node(node, operands_of(node));
    return hides_zero_sign(node) ? "(" + text + " + 0)" : text;
  }

  static string lanewise(const Node& node, const Strings& in) {
    const LanewiseOperation& operation = lanewise_operations()[node.number];
    const string symbol(operation.op == Op::bit_not && node.type.is_bool() ? "!"
                                                                           : operation.symbol());
    if (symbol.empty()) return applied(operation.name, in);
    return "(" + (in.size() == 1 ? symbol + in[0] : joined(in, " " + symbol + " ")) + ")";
  }

  string atomic_element(const Node& atomic) {
    const Node& element = atomic.operands[0];
    if (element.kind == Kind::field) return expression(element);
    return expression(element.operands[0]) + ".as<Atomic<" + atomic.type.name() + ">>()[" +
           expression(element.operands[1]) + "]";
  }

  string atomic(const Node& node, const Strings& in) {
    static constexpr std::array names{"fetch_add", "",         "fetch_min", "fetch_max",
                                      "fetch_and", "fetch_or", "fetch_xor", "fetch_sub",
                                      "exchange",  "load",     "store"};
    const detail::Combine combine = detail::AtomicMode::unpack(node.number).combine;
    const Strings values = combine == detail::Combine::load ? Strings{} : Strings{in[1]};
    return atomic_element(node) + "." +
           applied(names[static_cast<std::size_t>(combine)], with_mode(values, node));
  }

  string spell_node(const Node& node, const Strings& in) {
    const string type = node.type.name();
    const string number = to_string(node.number);
    switch (node.kind) {
      case Kind::constant: return applied(type, {fuzz::spell(node.type.element, node.number)});
      case Kind::argument: used_scalars_.insert(node.number); return "s" + number;
      case Kind::position: return applied(position_name(node.number), {});
      case Kind::size: return in[0] + ".size()";
      case Kind::element:
      case Kind::lane: return in[0] + "[" + in[1] + "]";
      case Kind::member: {
        const auto [count, place] = std::bit_cast<Member>(node.number);
        return "as_arrays_of<" + to_string(count) + ">(" + in[0] + ")[" + in[1] + "][" +
               to_string(place) + "]";
      }
      case Kind::field: return in[0] + "[" + in[1] + "].m" + number;
      case Kind::formula: return applied(type, {call_of_formula(node, in)});
      case Kind::lanewise: return lanewise(node, in);
      case Kind::select: return applied("select", in);
      case Kind::cast: return applied("cast<" + node.type.lane().name() + ">", in);
      case Kind::bit_cast: return applied("bit_cast<" + type + ">", in);
      case Kind::splat: return applied(type, in);
      case Kind::short_circuit:
        return "(" + joined(in, static_cast<Op>(node.number) == Op::and_then ? " && " : " || ") +
               ")";
      case Kind::plane: return applied(plane_operations()[node.number].name, in);
      case Kind::atomic: return atomic(node, in);
      case Kind::compare_exchange:
        return "[&] { auto found = " + in[1] + "; " + atomic_element(node) + "." +
               applied("compare_exchange", with_mode({"found", in[2]}, node)) +
               "; return found; }()";
      case Kind::assume_uniform: return applied("assume_uniform", in);
      case Kind::buffer: used_buffers_.insert(node.number); return "b" + number;
      case Kind::shared: return applied("shared<" + type + ">", {number});
      case Kind::local: return applied("local<" + type + ">", {number});
      case Kind::table: return "constants<" + type + ">(" + table_entries(node) + ")";
      case Kind::shared_structs:
      case Kind::local_structs:
        used_struct_arrays_.insert(node.number);
        return applied((node.kind == Kind::shared_structs ? "shared<P" : "local<P") + number + ">",
                       {to_string(kernel_.struct_arrays[node.number].count)});
      case Kind::some_structs:
      case Kind::subslice: return in[0] + "." + applied("subslice", {in[1], in[2]});
      case Kind::reinterpret: return in[0] + ".as<" + type + ">()";
      default: return "v" + number;
    }
  }

  static string table_entries(const Node& table) {
    Strings entries;
    for (const Node& entry : table.operands) {
      entries.push_back(fuzz::spell(table.type.element, entry.number));
    }
    const Type type = table.type;
    const string host = type.is_float()            ? "double"
                        : type.is_signed_integer() ? "int64_t"
                                                   : "uint64_t";
    return "std::vector<" + host + ">{" + joined(entries) + "}";
  }

  const Kernel& kernel_;
  std::set<std::size_t> used_buffers_;
  std::set<std::size_t> used_scalars_;
  std::set<std::size_t> used_struct_arrays_;
};

}  // namespace

string spell(Element element, std::uint64_t bits) {
  const Type type{element};
  if (type.is_bool()) return bits != 0 ? "true" : "false";
  if (type.is_signed_integer()) {
    const std::size_t unused = 64 - (8 * type.bytes());
    const std::int64_t value = static_cast<std::int64_t>(bits << unused) >> unused;
    return value == INT64_MIN ? "INT64_MIN" : to_string(value);
  }
  if (type.is_integer()) return to_string(bits) + (bits > INT64_MAX ? "U" : "");
  const double value = detail::decode_float(element, bits);
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  std::array<char, 32> digits{};
  const string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  return text.find_first_of(".e") == string::npos ? text + ".0" : text;
}

string to_source(const Kernel& kernel) { return Printer(kernel).print(); }

}  // namespace cubist::fuzz
