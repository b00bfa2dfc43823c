// No target needs a printf of its own: prints, failed assertions and failed bounds checks become
// stores to the log.

#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"
#include "trace/record/log.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
namespace log = trace::log;
using ir::Combiner;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

/// The integer type of the language that has the bits of `type`.
Element integer_element(mlir::Type type, bool is_signed) {
  return detail::integer_element(ir::bytes_of(mlir::getElementTypeOrSelf(type)), is_signed);
}

class LogWriter {
 public:
  explicit LogWriter(ir::Kernel kernel);

  void replace(ir::PrintOp print);
  void watch(ir::InBoundsOp check);
  void watch(ir::ExpectAlignedOp access);
  std::vector<log::Site> finish();

 private:
  Value atomic(Combiner kind, std::uint32_t position, std::uint32_t value, Value guard);
  void store(Value position, Value value);
  void append_words(llvm::SmallVectorImpl<Value>& words, Value lane);
  void append_entry(llvm::ArrayRef<Value> words);
  void report_fault(llvm::ArrayRef<Value> words);

  ir::Builder b_;
  Value log_;
  Value first_site_;
  /// Variables for this unit's first index out of range: whether there is one, its site, and the
  /// words of the index and the length. Noting it there costs selects rather than a branch and an
  /// atomic at each access, and they fold with a proved check.
  llvm::SmallVector<Value> fault_;
  static constexpr std::size_t fault_words = 6;
  std::vector<log::Site> sites_;
};

LogWriter::LogWriter(ir::Kernel kernel) : b_(kernel) {
  const auto buffers = static_cast<unsigned>(
      llvm::count_if(kernel.getArgumentTypes(), llvm::IsaPred<ir::MemoryType>));
  const auto add_argument = [&](unsigned position, mlir::Type type) {
    // This fails only for a kind of function whose type cannot change.
    static_cast<void>(kernel.insertArgument(position, type, {}, kernel.getLoc()));
    return kernel.getArgument(position);
  };
  log_ = add_argument(buffers, b_.getType<ir::MemoryType>(ir::Space::global));
  first_site_ = add_argument(kernel.getNumArguments(), b_.getI32Type());
}

Value LogWriter::atomic(Combiner kind, std::uint32_t position, std::uint32_t value, Value guard) {
  const Value index = b_.word(position);
  return b_.make<ir::AtomicOp>(log_, index, guard, b_.word(value), kind, ir::Order::relaxed,
                               ir::SyncScope::device);
}

void LogWriter::store(Value position, Value value) {
  b_.make<ir::StoreOp>(log_, position, b_.boolean(true), value);
}

void LogWriter::append_words(llvm::SmallVectorImpl<Value>& words, Value lane) {
  const unsigned width = ir::width_of(lane);
  const Value bits = b_.reinterpret(lane, b_.getIntegerType(width));
  words.push_back(b_.resize(bits, 32));
  if (width > 32) {
    words.push_back(b_.resize(b_.make<arith::ShRUIOp>(bits, b_.constant_like(bits, 32)), 32));
  }
}

void LogWriter::append_entry(llvm::ArrayRef<Value> words) {
  const Value always = b_.boolean(true);
  const Value capacity = b_.word(log::capacity_words);
  // Once the log is full nothing more is reserved, or the count of used words would wrap.
  const Value used = atomic(Combiner::load, log::used_words, 0, always);
  const Value had_room = b_.compare(Predicate::ult, used, capacity);
  const Value start = atomic(Combiner::add, log::used_words, words.size(), had_room);
  const auto write = [&] {
    for (const auto [k, value] : llvm::enumerate(words)) {
      store(b_.make<arith::AddIOp>(start, b_.word(log::header_words + k)), value);
    }
  };
  const auto count_as_lost = [&] {
    const Value lost = atomic(Combiner::add, log::lost_prints, 1, always);
    atomic(Combiner::add, log::lost_prints + 1, 1, b_.compare(Predicate::eq, lost, b_.word(~0U)));
  };
  b_.branch(b_.make<arith::AndIOp>(had_room, b_.compare(Predicate::ult, start, capacity)), write,
            count_as_lost);
}

void LogWriter::report_fault(llvm::ArrayRef<Value> words) {
  const Value earlier = atomic(Combiner::exchange, log::has_fault, 1, b_.boolean(true));
  b_.branch(b_.compare(Predicate::eq, earlier, b_.word(0)), [&] {
    for (const auto [k, value] : llvm::enumerate(words)) store(b_.word(log::fault_site + k), value);
  });
}

void LogWriter::replace(ir::PrintOp print) {
  b_.stand_before(print);
  llvm::SmallVector<Value> words{b_.make<arith::AddIOp>(first_site_, b_.word(sites_.size()))};
  log::Site site{ir::line_of(print.getLoc()), print.getFormat().str(), {}};
  for (const auto [value, name] :
       llvm::zip(print.getValues(), print.getElements().getAsValueRange<mlir::StringAttr>())) {
    Element element = ir::element_named(name).value_or(Element::index);
    if (element == Element::index) element = integer_element(value.getType(), false);
    const unsigned lanes = ir::lanes_of(value.getType());
    site.types.push_back({element, static_cast<int>(lanes)});
    for (unsigned lane = 0; lane < lanes; ++lane) {
      append_words(words, b_.lane_of(value, lane));
    }
  }
  print.getFails() ? report_fault(words) : append_entry(words);
  sites_.push_back(std::move(site));
  print.erase();
}

void LogWriter::watch(ir::InBoundsOp check) {
  b_.setLoc(check.getLoc());
  if (fault_.empty()) {
    b_.setInsertionPointToStart(&b_.kernel().front());
    while (fault_.size() < fault_words) fault_.push_back(b_.variable(b_.getI32Type()));
  }
  b_.setInsertionPointAfter(check);
  const Value has_earlier = b_.get(fault_.front());
  const Value keeps =
      b_.make<arith::OrIOp>(check.getResult(), b_.compare(Predicate::ne, has_earlier, b_.word(0)));
  llvm::SmallVector<Value> words{b_.word(1), b_.word(sites_.size())};
  append_words(words, check.getIndex());
  append_words(words, check.getLength());
  for (const auto [word, variable] : llvm::zip_first(words, fault_)) {
    b_.set(variable, b_.select(keeps, b_.get(variable), word));
  }
  sites_.push_back({ir::line_of(check.getLoc()),
                    "index {} is out of range for a length of {}",
                    {{integer_element(check.getIndex().getType(), check.getIsSigned())},
                     {integer_element(check.getLength().getType(), false)}}});
}

void LogWriter::watch(ir::ExpectAlignedOp access) {
  b_.stand_before(access);
  const Value offset = access.getOffset();
  const Value excess =
      b_.make<arith::AndIOp>(offset, b_.constant_like(offset, access.getAlignment() - 1));
  watch(b_.make<ir::InBoundsOp>(excess, b_.constant_like(offset, 1), false));
  sites_.back().types.pop_back();
  sites_.back().format =
      "this element is misaligned by {} bytes, and its access cannot be split: "
      "call as<>() on a slice that starts at a multiple of " +
      std::to_string(access.getAlignment()) + " bytes";
}

std::vector<log::Site> LogWriter::finish() {
  if (fault_.empty()) return std::move(sites_);
  b_.setLoc(b_.kernel().getLoc());
  b_.setInsertionPoint(b_.kernel().front().getTerminator());
  b_.branch(b_.compare(Predicate::ne, b_.get(fault_.front()), b_.word(0)), [&] {
    auto words = llvm::map_to_vector(llvm::drop_begin(fault_),
                                     [&](Value variable) { return b_.get(variable); });
    words.front() = b_.make<arith::AddIOp>(first_site_, words.front());
    report_fault(words);
  });
  return std::move(sites_);
}

}  // namespace

std::vector<log::Site> lower_to_log(ir::Kernel kernel, bool reports_bounds) {
  llvm::SmallVector<ir::PrintOp> prints;
  llvm::SmallVector<ir::InBoundsOp> checks;
  kernel.walk([&](ir::PrintOp print) { prints.push_back(print); });
  if (reports_bounds) kernel.walk([&](ir::InBoundsOp check) { checks.push_back(check); });
  llvm::SmallVector<ir::ExpectAlignedOp> accesses;
  kernel.walk([&](ir::ExpectAlignedOp access) {
    if (access.getIsChecked()) accesses.push_back(access);
  });
  if (prints.empty() && checks.empty() && accesses.empty()) return {};

  LogWriter writer(kernel);
  for (const ir::PrintOp print : prints) writer.replace(print);
  for (const ir::InBoundsOp check : checks) writer.watch(check);
  for (const ir::ExpectAlignedOp access : accesses) writer.watch(access);
  return writer.finish();
}

}  // namespace cubist::passes
