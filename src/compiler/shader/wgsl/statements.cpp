#include "compiler/shader/wgsl/statements.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/FormatVariadic.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/shader/passes.hpp"
#include "compiler/shader/wgsl/instructions.hpp"
#include "cubist/error.hpp"

namespace cubist::wgsl {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using ir::Combiner;
using llvm::formatv;
using mlir::Value;
using Texts = llvm::SmallVector<std::string>;

constexpr llvm::StringLiteral lane_names = "xyzw";
/// By `Combiner`: what follows `atomic`.
constexpr std::array combiner_names{"Add", "Mul", "Min", "Max",      "Min",  "Max",
                                    "And", "Or",  "Xor", "Exchange", "Load", "Store"};

std::string as_signed(bool is_signed, const std::string& word) {
  return is_signed ? "bitcast<i32>(" + word + ")" : word;
}
std::string from_signed(bool is_signed, const std::string& word) {
  return is_signed ? "bitcast<u32>(" + word + ")" : word;
}

/// The standard allows 127 levels, and Chromium counts two for a statement and its block. An
/// operation may open two more of its own.
std::size_t deepest_operation(Dialect dialect) { return dialect == Dialect::chromium ? 61 : 125; }

/// The prefix keeps it apart from WGSL's own functions.
std::string name_of(ir::Function function) {
  std::string name = "call_" + function.getName().str();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  return name;
}

llvm::SmallVector<Value> data_among(mlir::ValueRange values) {
  return llvm::filter_to_vector(
      values, [](Value value) { return !llvm::isa<ir::MemoryType>(value.getType()); });
}

class Printer {
 public:
  Printer(ir::Function function, Module& module) : function_(function), module_(module) {
    function.walk([&](ir::BarrierOp) { has_barriers_ = true; });
  }

  std::string print_body() {
    print_block(function_.front());
    return std::move(body_);
  }

  /// It gives its results in a struct. A buffer or array is not a parameter, as every call passes
  /// the same one.
  std::string print_function() {
    Texts parameters;
    for (const Value parameter : data_among(function_.getArguments())) {
      texts_[parameter] = new_name();
      parameters.push_back(texts_[parameter] + ": " + module_.type(parameter.getType()));
    }
    Texts members;
    for (const auto [k, type] : llvm::enumerate(function_.getResultTypes()))
      members.push_back(formatv("r{0}: {1}", k, module_.type(type)));
    const std::string name = name_of(function_);
    const Texts results = texts(print_block(function_.front()));
    return formatv(
        "struct {0}_results {{ {1} }\nfn {0}({2}) -> {0}_results {{\n{3}  return "
        "{0}_results({4});\n}\n",
        name, llvm::join(members, ", "), llvm::join(parameters, ", "), body_,
        llvm::join(results, ", "));
  }

 private:
  void line(const std::string& text) { body_.append(2 * depth_, ' ').append(text).append("\n"); }
  void open(const std::string& head) {
    line(head + " {");
    ++depth_;
  }
  void close() {
    --depth_;
    line("}");
  }

  /// It needs no parentheses, and keeps its value until the end of the iteration.
  std::string text(Value value) {
    if (const auto known = texts_.find(value); known != texts_.end()) return known->second;
    if (auto constant = value.getDefiningOp<arith::ConstantOp>()) {
      return module_.literal(constant.getValue());
    }
    return module_.argument(llvm::cast<mlir::BlockArgument>(value));
  }
  Texts texts(mlir::ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return text(value); });
  }

  std::string new_name() { return "v" + std::to_string(names_++); }
  std::string declare(llvm::StringRef keyword, const std::string& initial) {
    std::string name = new_name();
    line(formatv("{0} {1} = {2};", keyword, name, initial));
    return name;
  }
  void define(Value value, const std::string& expression) {
    texts_[value] = declare("let", expression);
  }
  std::string zero_of(Value value) { return module_.literal(ir::constant_of(value.getType(), 0)); }
  void declare_results(mlir::Operation* op) {
    for (const Value result : op->getResults()) texts_[result] = declare("var", zero_of(result));
  }

  /// All at once: a source that names a variable assigned before it is copied first.
  void assign(mlir::ValueRange variables, mlir::ValueRange sources) {
    Texts from = texts(sources);
    const Texts to = texts(variables);
    llvm::StringSet<> changed;
    for (auto [variable, source] : llvm::zip_equal(to, from)) {
      if (variable == source) continue;
      llvm::SmallVector<llvm::StringRef> words;
      llvm::SplitString(source, words, "(),. ");
      if (llvm::any_of(words, [&](llvm::StringRef word) { return changed.contains(word); })) {
        source = declare("let", source);
      }
      changed.insert(variable);
    }
    for (const auto [variable, source] : llvm::zip_equal(to, from)) {
      if (variable != source) line(formatv("{0} = {1};", variable, source));
    }
  }

  /// Gives the operands of its terminator.
  mlir::ValueRange print_block(mlir::Block& block) {
    for (mlir::Operation& op : block.without_terminator()) print_operation(&op);
    return block.getTerminator()->getOperands();
  }

  void require_room_to_nest(mlir::Operation* op) const {
    const std::size_t most = deepest_operation(module_.profile().dialect);
    if (depth_ <= most) return;
    throw Error(
        ErrorKind::limit_exceeded,
        formatv("{0}: branches, loops and their exits nest {1} deep here, and this WGSL allows {2}",
                ir::line_of(op->getLoc()), depth_, most)
            .str());
  }

  void print_operation(mlir::Operation* op) {
    require_room_to_nest(op);
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case<arith::ConstantOp, ir::SharedOp, ir::TableOp>([](auto) {})
        .Case([&](scf::IfOp branch) { print_if(branch); })
        .Case([&](scf::ForOp loop) { print_for(loop); })
        .Case([&](scf::WhileOp loop) { print_while(loop); })
        .Case([&](ir::CallOp call) { print_call(call); })
        .Case([&](ir::PositionOp position) { define(position, module_.position(position)); })
        .Case([&](ir::LengthOp length) { texts_[length] = module_.length(length); })
        .Case([&](ir::ExtractOp extract) { print_extract(extract); })
        .Case([&](ir::InsertOp insert) { print_insert(insert); })
        .Case([&](ir::LocalOp local) {
          if (local->use_empty()) return;
          const Array& array = module_.array(local);
          line(formatv("var {0} = {1}();", array.name, array.type));
        })
        .Case([&](ir::Access access) { print_access(access); })
        .Case([&](ir::BarrierOp barrier) { print_barrier(barrier.getKind()); })
        .Case([&](ir::AssumeUniformOp assumption) { print_assumption(assumption); })
        .Case<ir::BallotOp, ir::ShuffleOp>([&](auto collective) {
          module_.use_subgroups();
          define(collective, expression(collective));
        })
        .Case([&](ir::CommentOp comment) {
          for (const llvm::StringRef part : llvm::split(comment.getText(), '\n')) {
            line("// " + escaped(part));
          }
        })
        .Default([&](mlir::Operation*) {
          for (const mlir::OpResult result : op->getResults()) {
            if (result.use_empty()) continue;
            std::string spelled = lanewise_expression(module_, result, texts(op->getOperands()));
            const bool is_short =
                llvm::isa<arith::BitcastOp, ir::SplatOp>(op) && spelled.size() < 50;
            texts_[result] = is_short ? spelled : declare("let", spelled);
          }
        });
  }

  void print_call(ir::CallOp call) {
    const std::string all =
        declare("let", formatv("{0}({1})", name_of(call.function()),
                               llvm::join(texts(data_among(call.getInputs())), ", ")));
    for (const auto [k, result] : llvm::enumerate(call.getResults()))
      texts_[result] = formatv("{0}.r{1}", all, k);
  }

  void print_if(scf::IfOp branch) {
    declare_results(branch);
    // What an early exit becomes.
    if (branch.getNumResults() == 0 && branch.elseBlock() != nullptr &&
        llvm::hasSingleElement(*branch.thenBlock())) {
      open("if !" + text(branch.getCondition()));
      print_block(*branch.elseBlock());
      close();
      return;
    }
    open("if " + text(branch.getCondition()));
    assign(branch.getResults(), print_block(*branch.thenBlock()));
    if (branch.elseBlock() != nullptr) {
      --depth_;
      open("} else");
      assign(branch.getResults(), print_block(*branch.elseBlock()));
    }
    close();
  }

  void declare_carried(mlir::ValueRange arguments, mlir::ValueRange initial) {
    for (const auto [argument, value] : llvm::zip_equal(arguments, initial)) {
      const std::string name = declare("var", text(value));
      texts_[argument] = name;
    }
  }

  void print_for(scf::ForOp loop) {
    declare_carried(loop.getRegionIterArgs(), loop.getInitArgs());
    const std::string counter = "trip" + std::to_string(names_++);
    texts_[loop.getInductionVar()] = counter;
    const std::string end = text(loop.getUpperBound());
    const auto ordered = [&](const std::string& value) {
      if (loop.getUnsignedCmp()) return value;
      return "bitcast<" + module_.type(loop.getStep().getType(), true) + ">(" + value + ")";
    };
    std::string step = text(loop.getStep());
    // The last step stops at the end, so that the counter never wraps.
    if (shader::counter_may_wrap(loop)) step = formatv("min({0}, {1} - {2})", step, end, counter);
    open(formatv("for (var {0} = {1}; {2} < {3}; {0} += {4})", counter, text(loop.getLowerBound()),
                 ordered(counter), ordered(end), step));
    assign(loop.getRegionIterArgs(), print_block(*loop.getBody()));
    close();
    share_texts(loop.getResults(), loop.getRegionIterArgs());
  }

  void print_while(scf::WhileOp loop) {
    declare_carried(loop.getBeforeArguments(), loop.getInits());
    declare_results(loop);
    open("loop");
    const mlir::ValueRange test = print_block(*loop.getBeforeBody());
    assign(loop.getResults(), test.drop_front());
    line(formatv("if !{0} {{ break; }", text(test.front())));
    share_texts(loop.getAfterArguments(), loop.getResults());
    assign(loop.getBeforeArguments(), print_block(*loop.getAfterBody()));
    close();
  }

  void share_texts(mlir::ValueRange values, mlir::ValueRange sources) {
    const Texts from = texts(sources);
    for (const auto [value, source] : llvm::zip_equal(values, from)) texts_[value] = source;
  }

  std::string lane_of(Value vector, std::uint64_t lane) {
    if (auto constant = vector.getDefiningOp<arith::ConstantOp>()) {
      const auto type = llvm::cast<mlir::VectorType>(vector.getType()).getElementType();
      return module_.literal(ir::constant_of(type, ir::bits_of(constant.getValue())[lane]));
    }
    return text(vector) + "." + lane_names[lane];
  }

  void print_extract(ir::ExtractOp extract) {
    const unsigned lanes = ir::lanes_of(extract.getVector().getType());
    if (const auto lane = ir::constant_integer(extract.getIndex())) {
      std::string spelled = *lane < lanes ? lane_of(extract.getVector(), *lane) : zero_of(extract);
      texts_[extract] = std::move(spelled);
      return;
    }
    std::string chosen = zero_of(extract);
    for (unsigned lane = 0; lane < lanes; ++lane) {
      chosen = formatv("select({0}, {1}, {2} == {3})", chosen, lane_of(extract.getVector(), lane),
                       text(extract.getIndex()), lane)
                   .str();
    }
    define(extract, chosen);
  }

  /// A chain of inserts becomes one constructor.
  void print_insert(ir::InsertOp insert) {
    Texts lanes = unbuilt_.lookup(insert.getVector());
    const auto place = ir::constant_integer(insert.getIndex());
    for (unsigned lane = 0; lane < ir::lanes_of(insert.getType()); ++lane) {
      if (lane == lanes.size()) lanes.push_back(lane_of(insert.getVector(), lane));
      if (place == lane) lanes[lane] = text(insert.getValue());
      if (place) continue;
      lanes[lane] = formatv("select({0}, {1}, {2} == {3})", lanes[lane], text(insert.getValue()),
                            text(insert.getIndex()), lane)
                        .str();
    }
    if (place && llvm::all_of(insert->getUsers(), llvm::IsaPred<ir::InsertOp>)) {
      unbuilt_[insert] = std::move(lanes);
    } else {
      define(insert, module_.type(insert.getType()) + "(" + llvm::join(lanes, ", ") + ")");
    }
  }

  std::string text(const LinearIndex& index) {
    std::string sum;
    for (const auto& [value, factor] : index.terms)
      sum += text(value) + (factor == 1 ? "" : " * " + std::to_string(factor) + "u") + " + ";
    return sum + std::to_string(index.constant) + "u";
  }

  std::string subscripts(const Array& array, Value index) {
    // WGSL rejects a constant index out of range, even where it is never reached.
    const auto constant = ir::constant_integer(index);
    const bool is_outside = constant && array.count != 0 && *constant >= array.count;
    const std::string flat = is_outside ? "0" : text(index);
    if (array.row_length == 0) return "[" + flat + "]";
    if (const std::optional<RowAndColumn> place = module_.place_in(array, index))
      return "[" + text(place->row) + "][" + text(place->column) + "]";
    return formatv("[{0} / {1}][{0} % {1}]", flat, array.row_length);
  }

  void print_access(ir::Access access) {
    mlir::Operation* op = access;
    const Array array = module_.array(shader::memory_behind(access.getMemory()));
    const std::string place = array.name + subscripts(array, access.getIndex());
    const bool is_guarded = ir::constant_integer(access.getGuard()) != 1;
    const std::string guard = text(access.getGuard());

    if (auto exchange = llvm::dyn_cast<ir::CompareExchangeOp>(op)) {
      print_compare_exchange(exchange, place, array.is_signed);
      return;
    }
    auto atomic = llvm::dyn_cast<ir::AtomicOp>(op);
    std::string statement = place;
    if (atomic) {
      const std::string operand = atomic.getKind() == Combiner::load
                                      ? ""
                                      : ", " + as_signed(array.is_signed, text(atomic.getValue()));
      statement =
          formatv("atomic{0}(&{1}{2})", combiner_names[static_cast<std::size_t>(atomic.getKind())],
                  place, operand);
    }
    if (auto store = llvm::dyn_cast<ir::StoreOp>(op)) {
      statement += " = " + text(store.getValue());
    } else if (atomic && atomic.getKind() == Combiner::store) {
      texts_[atomic] = zero_of(atomic);
    } else if (op->use_empty()) {
      statement.insert(0, "_ = ");
    } else if (is_guarded && array.is_read_only) {
      // Any index is safe in WGSL, and without branches several loads are in flight at once.
      const Value result = op->getResult(0);
      define(result, formatv("select({0}, {1}, {2})", zero_of(result), place, guard));
      return;
    } else if (is_guarded) {
      declare_results(op);
      statement = text(op->getResult(0)) + " = " + from_signed(array.is_signed, statement);
    } else {
      define(op->getResult(0), from_signed(array.is_signed, statement));
      return;
    }
    if (is_guarded) {
      guarded_line(guard, statement + ";");
    } else {
      line(statement + ";");
    }
  }

  /// It joins the line before if that has the same guard: drivers compile branches slowly.
  void guarded_line(const std::string& guard, const std::string& statement) {
    constexpr std::string_view ending = " }\n";
    if (last_guarded_ == std::pair(guard, body_.size())) {
      body_.insert(body_.size() - ending.size(), " " + statement);
    } else {
      line("if " + guard + " { " + statement + " }");
    }
    last_guarded_ = {guard, body_.size()};
  }

  /// WGSL's may fail although it found what was expected.
  void print_compare_exchange(ir::CompareExchangeOp exchange, const std::string& place,
                              bool is_signed) {
    declare_results(exchange);
    const std::string expected = text(exchange.getExpected());
    open("while " + text(exchange.getGuard()));
    const std::string outcome =
        declare("let", formatv("atomicCompareExchangeWeak(&{0}, {1}, {2})", place,
                               as_signed(is_signed, expected),
                               as_signed(is_signed, text(exchange.getDesired()))));
    line(text(exchange) + " = " + from_signed(is_signed, outcome + ".old_value") + ";");
    line(formatv("if {0}.exchanged || {1} != {2} {{ break; }", outcome, text(exchange), expected));
    close();
  }

  void print_barrier(ir::BarrierKind kind) {
    if (kind == ir::BarrierKind::plane) {
      // wgpu's accesses across it are atomic, and so need no fence.
      if (module_.works_around(Workaround::fence_in_place_of_plane_barriers)) return;
      module_.use_subgroups();
    }
    if (kind == ir::BarrierKind::storage) line("storageBarrier();");
    line(kind == ir::BarrierKind::plane ? "subgroupBarrier();" : "workgroupBarrier();");
  }

  /// Chromium's uniformity analysis takes no promise, but trusts a value loaded from workgroup
  /// memory.
  void print_assumption(ir::AssumeUniformOp assumption) {
    if (module_.profile().dialect != Dialect::chromium || !has_barriers_ ||
        assumption.getLevel() < ir::Level::cube) {
      // A name keeps WGSL from evaluating what follows a constant.
      define(assumption, text(assumption.getValue()));
      return;
    }
    const std::string slot = module_.shared_slot(assumption.getType());
    line(
        formatv("if {0} == 0u {{ {1} = {2}; }", module_.unit(), slot, text(assumption.getValue())));
    define(assumption, "workgroupUniformLoad(&" + slot + ")");
  }

  std::string expression(ir::BallotOp ballot) {
    const std::string votes = "subgroupBallot(" + text(ballot.getCondition()) + ")";
    const std::string type = module_.type(ballot.getType());
    if (module_.profile().planes_are_subgroups) return type + "(" + votes + ".x)";
    return formatv("{0}(extractBits({1}[{2} / 32u], {2} % 32u, {3}u))", type, votes,
                   module_.plane_start(), ir::plane_size_of(function_));
  }

  std::string expression(ir::ShuffleOp shuffle) {
    std::string source = text(shuffle.getSource());
    if (!module_.profile().planes_are_subgroups) source += " + " + module_.plane_start();
    return formatv("subgroupShuffle({0}, {1})", text(shuffle.getValue()), source);
  }

  ir::Function function_;
  Module& module_;
  bool has_barriers_ = false;
  llvm::DenseMap<Value, std::string> texts_;
  llvm::DenseMap<Value, Texts> unbuilt_;  ///< The lanes of vectors that only other inserts use.
  std::string body_;
  std::pair<std::string, std::size_t> last_guarded_;  ///< Its guard, and where its line ends.
  std::size_t depth_ = 1;
  unsigned names_ = 0;
};

}  // namespace

std::string print_statements(ir::Kernel kernel, Module& module) {
  for (ir::Function function : ir::functions_of(kernel)) {
    if (function.isPrivate()) module.add_function(Printer(function, module).print_function());
  }
  return Printer(kernel, module).print_body();
}

}  // namespace cubist::wgsl
