#pragma once

#include <map>
#include <utility>
#include <vector>

#include "compiler/import/double_words.hpp"
#include "compiler/ir/builder.hpp"
#include "cubist/target.hpp"
#include "trace/record/index_products.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Imports the operations that hold no block, and knows what each id of the record stands for.
class Operations {
 public:
  /// `arguments` are the scalars, or a routine's operands. A routine has no target and no lines.
  Operations(Builder& builder, const trace::Record& record, mlir::ValueRange arguments,
             const Target* target);

  void import(trace::OpId id);
  /// The current value of a variable or a place.
  mlir::Value read(trace::OpId id);
  void define(trace::OpId id, mlir::Value value, mlir::Value high_word = {});
  /// The start, end and step of a loop. One with a two-word counter counts iterations instead.
  llvm::SmallVector<mlir::Value> read_bounds(trace::OpId loop);
  /// From a value between those bounds.
  void define_counter(trace::OpId loop, mlir::Value counter);
  /// Makes the variables that `set_result` writes inside a scope.
  void declare_results(trace::OpId scope);
  void locate(trace::OpId id, llvm::StringRef name = {});
  [[nodiscard]] mlir::Value output() const { return output_; }

  /// While this is set, what is defined must outlive the operation's regions, and so is declared
  /// before it. Gives the earlier setting.
  mlir::Operation* outlive(mlir::Operation* guard) { return std::exchange(guard_, guard); }

 private:
  /// An SSA value, or the variable that holds it.
  struct Slot {
    mlir::Value value;
    bool is_variable = false;
  };
  struct Meaning {
    Slot value;  ///< Of a place, its index; of a slice, its offset, if it has one.
    Slot length;
    mlir::Value memory;
    /// If not 0, the offset counts pieces of this size, since the slice may start between two whole
    /// elements of its memory.
    std::uint64_t piece_bytes = 0;
  };
  struct Result {
    Type type;
    bool is_double_word = false;
    mlir::Value variable;
    mlir::Value high_word;
  };
  struct Address {
    mlir::Value memory;
    mlir::Value index;
    mlir::Value guard;
    std::uint64_t piece_bytes = 0;
    bool is_seldom_whole = false;
  };

  [[nodiscard]] trace::OpId operand(trace::OpId id, std::size_t k) const {
    return record_.operands(record_[id])[k];
  }
  mlir::Type type_of(Type type);
  mlir::Type index_type() { return type_of({Element::index}); }
  mlir::Value declare(mlir::Type type);
  Slot keep(mlir::Value value, bool is_assigned = false);
  mlir::Value get(Slot slot) { return slot.is_variable ? b_.get(slot.value) : slot.value; }
  mlir::Value compute(trace::OpId id);
  void import_text(trace::OpId id);
  [[noreturn]] void fail(trace::OpId id, const std::string& message) const;

  // In wide_indices.cpp.
  bool import_double_word(trace::OpId id);
  DoubleWord read_both_words(trace::OpId id);
  mlir::Value read_high_word(trace::OpId id);
  [[nodiscard]] bool passes_product(trace::OpId id) const;
  /// Null unless the place is in an array that has high words.
  mlir::Value high_array_of(trace::OpId place);
  void assign_high_word(trace::OpId target, trace::OpId source);
  void write_high_word(trace::OpId target, mlir::Value high);
  DoubleWord exchange_both_words(trace::OpId id);
  DoubleWord multiply_both_words(trace::OpId id);
  DoubleWord combine_both_words(trace::OpId id);

  // In pieces.cpp.
  [[nodiscard]] static bool may_be_whole(const Address& address);
  /// The address in whole elements, and whether it is that of one.
  std::pair<Address, mlir::Value> as_whole(const Address& address, std::uint64_t bytes);
  /// For an access that cannot be split. A misaligned one is reported, and not made.
  Address whole_address_of(trace::OpId place);
  mlir::Value load(const Address& address, mlir::Type type);
  void store(const Address& address, mlir::Value value);

  // In memory.cpp.
  bool import_memory(trace::OpId id);
  void import_array(trace::OpId id);
  void import_subslice(trace::OpId id);
  void import_reinterpret(trace::OpId id);
  mlir::Value import_atomic(trace::OpId id);
  void import_fence(trace::OpId id);
  mlir::Value read_subscript(trace::OpId id);
  void import_place(trace::OpId id);
  mlir::Value check_index(trace::OpId access, mlir::Value index, trace::OpId subscript,
                          mlir::Value length);
  mlir::Value check_bounds(trace::OpId place, mlir::Value length);
  mlir::Value check_lane(trace::OpId lane);
  [[nodiscard]] bool is_in_memory(trace::OpId id) const;
  Address address_of(trace::OpId place);
  mlir::Value scale(mlir::Value count, std::uint64_t times, std::uint64_t per);
  mlir::Value to_offset_units(mlir::Value index, trace::OpId slice);
  mlir::Value start_of_slice(trace::OpId slice, std::uint64_t per);
  mlir::Value read_place(trace::OpId place);
  void write(trace::OpId target, mlir::Value value);

  // In plane_matrices.cpp.
  bool import_plane_matrix(trace::OpId id);
  void import_tile_access(trace::OpId id);

  // In simd_products.cpp.
  bool import_simd_product(trace::OpId id);

  // In async.cpp.
  bool import_async(trace::OpId id);
  mlir::Value check_extent(trace::OpId access, mlir::Value index, mlir::Value length);
  /// The first operand, which must be an element of a shared array.
  trace::OpId shared_place_of(trace::OpId user);
  Address shared_address_of(trace::OpId user) { return whole_address_of(shared_place_of(user)); }
  /// The index counts bytes, and the guard says whether the slice holds `needed_bytes`.
  Address start_of(trace::OpId access, trace::OpId slice, std::uint64_t needed_bytes);
  void import_copy(trace::OpId id);
  void import_barrier_use(trace::OpId id);
  void import_named_barrier(trace::OpId id);
  void import_matrix_rows(trace::OpId id);
  void import_box(trace::OpId id);
  void import_product(trace::OpId id);
  void import_cluster(trace::OpId id);
  void import_remote(trace::OpId id);
  void import_ptx(trace::OpId id);

  Builder& b_;
  const trace::Record& record_;
  mlir::ValueRange arguments_;
  bool is_routine_;
  Features features_;
  bool has_int64_;
  trace::IndexProducts products_;
  llvm::DenseMap<mlir::Value, mlir::Value> high_arrays_;  ///< By the array of the low words.
  /// By loop: its start and its step.
  llvm::DenseMap<trace::OpId, std::pair<DoubleWord, DoubleWord>> wide_ranges_;
  llvm::DenseMap<trace::OpId, Slot> high_words_;
  std::vector<Meaning> meanings_;
  /// By element of a view: its coordinates and their extents, in turn.
  llvm::DenseMap<trace::OpId, llvm::SmallVector<Slot, 4>> axis_bounds_;
  /// By scope and number.
  std::map<std::pair<trace::OpId, std::uint64_t>, Result> results_;
  llvm::DenseMap<mlir::Value, Location> freed_;
  mlir::Operation* guard_ = nullptr;
  mlir::Value output_;
};

}  // namespace cubist::ir
