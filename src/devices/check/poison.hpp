#pragma once

#include <span>
#include <vector>

#include "devices/check/plane.hpp"
#include "devices/check/program.hpp"
#include "devices/check/reporter.hpp"

namespace cubist::check {

/// Follows the values that a broken `assume_finite` leaves unspecified, and reports one that is
/// stored or decides a branch. One that a `select` or a bounds check discards does no harm.
class PoisonTracker {
 public:
  PoisonTracker(const Program& program, std::span<const ir::Bits> registers,
                const Ordering& ordering, Reporter& reporter);

  /// Call it before the plane carries out the instruction.
  void follow(const Instruction& instruction, const Plane& plane);

 private:
  /// 0, or the line at which the poison arose plus 1.
  using Mark = Line;

  Mark& mark(Register value, unsigned unit, std::size_t lane = 0);
  Mark any_lane(Register value, unsigned unit);
  void fill(Register value, unsigned unit, Mark with);
  void use(Register value, UnitSet units);

  void step(const Poison& poison);
  void step(const Compute& compute);
  void step(const Extract& extract);
  void step(const Insert& insert);
  void step(const Repack& repack);
  void step(const Shuffle& shuffle);
  void step(const CombinePlane& combine);
  void step(const Store& store);
  void step(const Atomic& atomic);
  void step(const Branch& branch) { use(branch.condition, plane_->active); }
  void step(const While& test) { use(test.condition, plane_->active); }
  void step(const Async& async);
  template <class Other>
  void step(const Other& other);

  const Program& program_;
  const ir::Bits* registers_;
  const Ordering& ordering_;
  Reporter& reporter_;
  std::vector<Mark> marks_;  ///< Laid out as the registers are.
  Mark of_uniforms_ = 0;
  const Plane* plane_ = nullptr;
};

}  // namespace cubist::check
