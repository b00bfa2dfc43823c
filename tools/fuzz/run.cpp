// Records a kernel by walking its tree. Values are the tracer's handles, since their types, Bool
// among them, are known only at run time.

#include <array>
#include <atomic>
#include <cstring>
#include <map>

#include <cubist/detail/front_end.hpp>

#include "fuzz/kernel.hpp"

namespace cubist::fuzz {
namespace {

using detail::Access;
using detail::Handle;
using Lanes = Vec<Number>;
using Handles = std::array<Handle, 3>;

constexpr Location here = Location::current();

detail::Operand use(Handle value) { return {value, here, value.width == 1}; }

Handle constant(Type type, std::uint64_t bits) {
  return detail::make(type, use({bits, type.element}));
}

Handle combine(Op op, Handle a, Handle b) { return detail::apply(op, {use(a), use(b)}); }

struct Parameters {
  std::vector<Slice<const Lanes>> inputs;
  std::vector<Slice<Lanes>> outputs;
  std::vector<Number> scalars;
};

/// How a block ended. The walk unwinds as a native jump would, destroying the same guards.
enum class Flow : std::uint8_t { onward, break_out, continue_loop, leave };

class Walk {
 public:
  Walk(const Kernel& kernel, const Parameters& parameters)
      : arguments_(kernel.buffers),
        struct_arrays_(kernel.struct_arrays),
        scalars_(parameters.scalars),
        avoids_subnormals_(kernel.avoids_subnormals) {
    auto input = parameters.inputs.begin();
    auto output = parameters.outputs.begin();
    for (const BufferArgument& buffer : kernel.buffers) {
      buffers_.push_back(buffer.writable ? Access::handle(*output++) : Access::handle(*input++));
    }
  }

  Flow run(const Block& block) {
    for (const Node& statement : block) {
      if (const Flow flow = run(statement); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

 private:
  Flow run(const Node& node) {
    switch (node.kind) {
      case Kind::declare: {
        const Node& source = node.operands[0];
        if (source.is_structs()) {
          structs_[node.number] = structs_of(source);
          break;
        }
        const Handle made = evaluate(source);
        names_[node.number] = source.is_value() ? detail::make(made.type(), use(made)) : made;
        break;
      }
      case Kind::assign: {
        Handles in = operands_of(node);
        detail::assign(in[0], use(in[1]));
        break;
      }
      case Kind::discard: evaluate(node.operands[0]); break;
      case Kind::barrier: detail::barrier(static_cast<detail::Barrier>(node.number), here); break;
      case Kind::fence: detail::record(Op::fence, {}, {}, node.number, here); break;
      case Kind::branch:
        if_ (Access::wrap<Bool>(evaluate(node.operands[0]))) {
          return run(node.body);
        } else {
          return run(node.otherwise);
        }
      case Kind::choice: return run_choice(node);
      case Kind::short_range:
      case Kind::long_range: return run_range(node);
      case Kind::strided_while: return run_strided(node);
      case Kind::unroll: return run_unroll(node);
      case Kind::each_element: return run_elements(node);
      case Kind::while_loop: return run_while(node);
      case Kind::call: detail::run_in_scope([&] { run(node.body); }, node.hint != 0, here); break;
      case Kind::break_out: return Flow::break_out;
      case Kind::continue_loop: return Flow::continue_loop;
      default: return Flow::leave;
    }
    return Flow::onward;
  }

  Flow run_choice(const Node& node) {
    switch_ (Access::wrap<Int>(evaluate(node.operands[0])), {0, 2}) {
      case 0:
        if (const Flow flow = run(node.body); flow != Flow::onward || node.number == 0) return flow;
        [[fallthrough]];
      case 2: return run(node.otherwise);
      default: return Flow::onward;
    }
  }

  /// As a slice of structs records it. Each takes `words` elements, and the last `spare` are
  /// unused.
  static Handle in_struct(Handle memory, std::uint64_t words, std::uint64_t spare, Handle index,
                          Type type, detail::MemberPlace place) {
    Handle structs =
        combine(Op::div, detail::record(Op::size, {Element::index}, {use(memory)}, 0, here),
                constant({Element::index}, words));
    if (spare != 0) structs = combine(Op::sub, structs, constant({Element::index}, spare));
    const detail::StructRange all{.size = structs, .whole_size = structs};
    return all.in_buffer(memory, type, place, all.locate(use(index), {}), here);
  }

  static Handle member_of(const Node& node, Handle memory, Handle index) {
    const auto [count, place] = std::bit_cast<Member>(node.number);
    const auto bytes = static_cast<std::uint32_t>(node.type.bytes());
    return in_struct(memory, count, 0, index, node.type, {0, count * bytes, place * bytes});
  }

  [[nodiscard]] Handle field_of(const Node& node, Handle memory, Handle index) const {
    const StructLayout& layout = arguments_[node.operands[0].number].structs.value();
    return in_struct(memory, layout.stride / layout.word().bytes(),
                     layout.capacity() - layout.count, index, node.type,
                     layout.places[node.number]);
  }

  /// As `shared<P>`, `local<P>` and `subslice` record them.
  detail::StructRange structs_of(const Node& node) {
    if (node.kind == Kind::some_structs) {
      const auto offset = Access::wrap<Int>(evaluate(node.operands[1]));
      const auto count = Access::wrap<Int>(evaluate(node.operands[2]));
      return structs_.at(node.operands[0].number).part(offset, count);
    }
    const StructLayout& layout = struct_arrays_[node.number];
    const Op op = node.kind == Kind::shared_structs ? Op::shared : Op::local;
    detail::StructRange all;
    for (const Type member : layout.members)
      all.arrays.push_back(detail::record(op, member, {}, layout.count, here));
    all.size = constant({Element::index}, layout.count);
    return all;
  }

  /// Their size, or a field.
  Handle part_of(const detail::StructRange& structs, const Node& node) {
    if (node.kind == Kind::size) return structs.size;
    return detail::StructRange::in_array(structs.arrays[node.number],
                                         structs.locate(use(evaluate(node.operands[1])), {}), here);
  }

  /// How the loop ends, if this trip ends it.
  std::optional<Flow> run_trip(const Node& loop) {
    const Flow flow = run(loop.body);
    if (flow == Flow::onward || flow == Flow::continue_loop) return std::nullopt;
    return flow == Flow::leave ? flow : Flow::onward;
  }

  auto range_of(const Node& loop) {
    const Handles in = operands_of(loop);
    const auto bound = Access::wrap<Int>;
    if (loop.kind == Kind::long_range) return range(bound(in[0]), bound(in[1]), bound(in[2]));
    const Handle span = combine(Op::rem, in[0], constant(in[0].type(), max_trips));
    if (loop.operands.size() == 1) return range(bound(span));
    return range(bound(in[1]), bound(combine(Op::add_sat, in[1], span)), bound(in[2]));
  }

  Flow run_range(const Node& loop) {
    for (const Int counter : range_of(loop).unrolled(loop.hint)) {
      names_[loop.number] = Access::handle(counter);
      if (const std::optional<Flow> end = run_trip(loop)) return *end;
    }
    return Flow::onward;
  }

  Flow run_strided(const Node& loop) {
    const StridedWhile parts(loop);
    const auto copy_of = [](Handle value) { return detail::make(value.type(), use(value)); };
    Handle next = copy_of(evaluate(parts.start));
    const Handle end = evaluate(parts.end);
    while_ (Access::wrap<Bool>(combine(parts.comparison, next, end))) {
      names_[loop.number] = copy_of(next);
      detail::assign(next, use(combine(Op::add, next, evaluate(parts.step))));
      if (const std::optional<Flow> flow = run_trip(loop)) return *flow;
    }
    return Flow::onward;
  }

  Flow run_unroll(const Node& loop) {
    for (const int trip : unroll(static_cast<int>(loop.operands[0].number))) {
      names_[loop.number] = constant({Element::i32}, trip);
      if (const std::optional<Flow> end = run_trip(loop)) return *end;
    }
    return Flow::onward;
  }

  Flow run_elements(const Node& loop) {
    for (const Lanes& element : Access::wrap<Slice<Lanes>>(evaluate(loop.operands[0]))) {
      names_[loop.number] = Access::handle(element);
      if (const std::optional<Flow> end = run_trip(loop)) return *end;
    }
    return Flow::onward;
  }

  Flow run_while(const Node& loop) {
    U32 trips = 0;
    names_[loop.number] = Access::handle(trips);
    while_ (trips++ < max_trips && Access::wrap<Bool>(evaluate(loop.operands[0]))) {
      if (const std::optional<Flow> end = run_trip(loop)) return *end;
    }
    return Flow::onward;
  }

  [[nodiscard]] Handle without_tiny_values(const Node& user, Handle value) const {
    const bool computes = user.kind == Kind::lanewise || user.kind == Kind::cast ||
                          user.kind == Kind::plane || user.kind == Kind::formula;
    // Those before BF16 are computed in F32, where none of their values is tiny.
    if (!avoids_subnormals_ || !computes || value.element < Element::bf16) return value;
    const double least = value.element == Element::f64 ? 0x1p-500 : 0x1p-60;
    const Handle is_tiny =
        combine(Op::lt, detail::apply(Op::abs, {use(value)}),
                constant(value.type(), detail::encode_float(value.element, least)));
    return detail::select(use(is_tiny), use(constant(value.type(), 0)), use(value));
  }

  Handle operand_of(const Node& node, std::size_t k) {
    Handle value = evaluate(node.operands[k]);
    if (!node.operands[k].is_value()) return value;
    if (hides_nan(node, k)) {
      const Handle is_nan = detail::apply(Op::isnan, {use(value)});
      value = detail::select(use(is_nan), use(constant(value.type(), 0)), use(value));
    }
    return without_tiny_values(node, value);
  }

  Handles operands_of(const Node& node) {
    Handles operands;
    for (std::size_t k = 0; k < node.operands.size(); ++k) operands.at(k) = operand_of(node, k);
    return operands;
  }

  Handle evaluate(const Node& node) {
    if (!node.operands.empty() && node.operands[0].is_structs())
      return part_of(structs_.at(node.operands[0].number), node);
    if (node.kind == Kind::table) {
      std::vector<Handle> numbers;
      for (const Node& entry : node.operands) numbers.push_back({entry.number, node.type.element});
      return detail::constant_table(node.type, numbers, here);
    }
    if (node.kind == Kind::formula) {
      std::vector<Handle> in;
      for (std::size_t k = 0; k < node.operands.size(); ++k) in.push_back(operand_of(node, k));
      return without_tiny_values(node, formulas()[node.number].record(in));
    }
    if (node.kind == Kind::short_circuit) {
      detail::enter_short_circuit(static_cast<Op>(node.number), use(evaluate(node.operands[0])));
      return detail::leave_short_circuit(use(evaluate(node.operands[1])));
    }
    const Handle result = without_tiny_values(node, compute(node, operands_of(node)));
    return hides_zero_sign(node) ? combine(Op::add, result, constant(node.type, 0)) : result;
  }

  Handle compute(const Node& node, const Handles& in) {
    const auto record = [&](Op op, std::uint64_t immediate = 0) {
      const std::array operands{use(in[0]), use(in[1]), use(in[2])};
      return detail::record(op, node.type, std::span(operands).first(node.operands.size()),
                            immediate, here);
    };
    switch (node.kind) {
      case Kind::constant: return constant(node.type, node.number);
      case Kind::argument: return Access::handle(scalars_[node.number]);
      case Kind::position: return record(Op::position, node.number);
      case Kind::size: return record(Op::size);
      case Kind::element: return record(Op::element);
      case Kind::member: return member_of(node, in[0], in[1]);
      case Kind::field: return field_of(node, in[0], in[1]);
      case Kind::lane: return record(Op::lane);
      case Kind::lanewise: return record(static_cast<Op>(node.number));
      case Kind::select: return detail::select(use(in[0]), use(in[1]), use(in[2]));
      case Kind::cast: return detail::convert(Op::cast, node.type, use(in[0]));
      case Kind::bit_cast: return detail::convert(Op::bit_cast, node.type, use(in[0]));
      case Kind::splat: return detail::make(node.type, use(in[0]));
      case Kind::plane: return plane_operations()[node.number].record(in);
      case Kind::atomic:
        return detail::update_atomic(in[0], use(in[1]), detail::AtomicMode::unpack(node.number));
      case Kind::compare_exchange: return record(Op::compare_exchange, node.number);
      case Kind::assume_uniform: return record(Op::assume_uniform);
      case Kind::buffer: return buffers_[node.number];
      case Kind::shared: return record(Op::shared, node.number);
      case Kind::local: return record(Op::local, node.number);
      case Kind::subslice: return record(Op::subslice);
      case Kind::reinterpret: return record(Op::reinterpret);
      default: return names_.at(node.number);
    }
  }

  const std::vector<BufferArgument>& arguments_;
  const std::vector<StructLayout>& struct_arrays_;
  const std::vector<Number>& scalars_;
  bool avoids_subnormals_;
  std::vector<Handle> buffers_;
  std::map<std::uint64_t, Handle> names_;
  std::map<std::uint64_t, detail::StructRange> structs_;
};

/// The address is not enough of a key, because addresses are reused.
struct Tree {
  std::uintptr_t address;
  int serial;
};

/// A parameter that spares the launch the tracer's search for host state.
class Vouched final : public detail::ErasedParameter {
 public:
  void collect(detail::CollectArguments& visitor) const override {
    detail::vouch_for_host_state(visitor.launch);
  }
  void bind(detail::BindParameters& /*visitor*/) override {}

 private:
  friend Access;
  using lists_members = void;

  static void visit_members(Vouched& self, const auto& visit) {
    visit(static_cast<ErasedParameter&>(self));
  }
  static void visit_members(const Vouched& self, const auto& visit) {
    visit(static_cast<const ErasedParameter&>(self));
  }
};

void walk_tree(Comptime<Tree> tree, const Parameters& parameters,
               const std::optional<Vouched>& /*vouched*/) {
  const Kernel& kernel = *reinterpret_cast<const Kernel*>(tree->address);
  const StrictMath strict;
  Walk(kernel, parameters).run(kernel.body);
}

AnyBuffer upload(const Allocation& allocation, const Device& device) {
  const Type type{allocation.element};
  const std::size_t each = type.bytes();
  std::vector<std::byte> bytes(allocation.lanes.size() * each);
  for (std::size_t k = 0; k < allocation.lanes.size(); ++k) {
    std::memcpy(&bytes[k * each], &allocation.lanes[k], each);
  }
  AnyBuffer buffer = device.empty(type, allocation.lanes.size());
  buffer.write_bytes(bytes);
  return buffer;
}

Allocation download(const AnyBuffer& buffer) {
  const std::size_t each = buffer.element_type().bytes();
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.read_bytes(bytes);
  std::vector<std::uint64_t> lanes(buffer.size());
  for (std::size_t k = 0; k < lanes.size(); ++k) std::memcpy(&lanes[k], &bytes[k * each], each);
  return {buffer.element_type().element, std::move(lanes)};
}

}  // namespace

std::vector<Allocation> run(const Kernel& kernel, const Device& device) {
  std::vector<AnyBuffer> memory;
  for (const Allocation& each : kernel.allocations) memory.push_back(upload(each, device));
  Parameters parameters;
  for (const BufferArgument& buffer : kernel.buffers) {
    const auto vectors = memory[buffer.allocation]
                             .subbuffer(buffer.first_lane, buffer.length * buffer.type.width)
                             .vectorized(buffer.type.width);
    if (buffer.writable) {
      parameters.outputs.emplace_back(vectors);
    } else {
      parameters.inputs.emplace_back(vectors);
    }
  }
  for (const Node& scalar : kernel.scalars) {
    parameters.scalars.push_back(Access::wrap<Number>({scalar.number, scalar.type.element}));
  }

  static std::atomic<int> launches = 0;
  const std::string name = "seed_" + std::to_string(kernel.seed);
  const Tree tree{reinterpret_cast<std::uintptr_t>(&kernel), ++launches};
  // The search takes longer than compiling, and changes no code. A sample shows that it refuses no
  // correct kernel.
  constexpr std::uint64_t searched_every = 17;
  launch<walk_tree>.named(name)(
      device, kernel.grid, tree, parameters,
      kernel.seed % searched_every == 0 ? std::nullopt : std::optional<Vouched>(std::in_place));

  std::vector<Allocation> after;
  for (const AnyBuffer& buffer : memory) after.push_back(download(buffer));
  return after;
}

}  // namespace cubist::fuzz
