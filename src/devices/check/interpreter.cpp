#include "devices/check/interpreter.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/float_environment.hpp"
#include "devices/check/engines.hpp"
#include "devices/check/plane.hpp"
#include "devices/check/poison.hpp"
#include "devices/check/watched_memory.hpp"

namespace cubist::check {
namespace {

constexpr std::size_t max_plane_size = 64;

class Interpreter {
 public:
  Interpreter(const Program& program, const hal::Dispatch& dispatch, Findings& findings)
      : program_(program),
        units_(program.signature.units.volume()),
        ordering_(units_, program.plane_size, program.cluster_size),
        reporter_(program, dispatch.cubes, ordering_, findings),
        memory_(program, dispatch.buffers, ordering_, reporter_),
        engines_(program, dispatch, ordering_, memory_, reporter_),
        uniforms_(program.cluster_size, program.uniforms),
        planes_per_cube_(llvm::divideCeil(units_, program.plane_size)),
        planes_(planes_per_cube_ * program.cluster_size) {
    const std::size_t per_plane = std::size_t{program.slots} * program.plane_size;
    registers_.resize(per_plane * (program.planes_meet ? planes_.size() : 1));
    for (const auto [k, plane] : llvm::enumerate(planes_)) {
      const std::size_t rank = k / planes_per_cube_;
      plane.first_unit = Actor::first_unit_of(rank) + (k % planes_per_cube_ * program.plane_size);
      plane.size = program.plane_size;
      plane.registers = registers_.data() + (program.planes_meet ? k * per_plane : 0);
      plane.uniforms = uniforms_[rank].data();
    }
    for (std::vector<Bits>& uniforms : uniforms_) bind_arguments(dispatch, uniforms);
    if (program.has_poison) poison_.emplace(program, registers_, ordering_, reporter_);
  }

  /// A kernel that declares no cluster has clusters of one cube.
  void run_cluster(Extent first_cube) {
    for (const auto [rank, uniforms] : llvm::enumerate(uniforms_)) {
      set_coordinates(ir::Coordinate::cube_x, {first_cube.x + rank, first_cube.y, first_cube.z},
                      uniforms);
    }
    ordering_.start_next_cluster();
    memory_.start_next_cluster();
    engines_.start_next_cluster();
    for (Plane& plane : planes_) {
      plane.next = 0;
      plane.active =
          UnitSet::first(std::min(plane.size, units_ - Actor::unit_in_cube(plane.first_unit)));
      plane.suspended.clear();
      plane.is_waiting = plane.is_blocked = false;
    }
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (Plane& plane : planes_) has_moved |= run_until_it_waits(plane);
      for (std::size_t first = 0; first < planes_.size(); first += planes_per_cube_) {
        has_moved |= meet(std::span(planes_).subspan(first, planes_per_cube_));
      }
    }
    if (llvm::none_of(planes_, std::mem_fn(&Plane::is_blocked))) engines_.end_cluster();
    for (const Plane& plane : llvm::make_filter_range(planes_, std::mem_fn(&Plane::is_blocked))) {
      const Async waiting = std::get<Async>(program_.instructions[plane.next]);
      engines_.report_deadlock(program_.async_steps[waiting.step], plane);
    }
  }

 private:
  static void set_coordinates(ir::Coordinate x, Extent extent, std::vector<Bits>& uniforms) {
    std::ranges::copy(std::array{extent.x, extent.y, extent.z},
                      uniforms.begin() + static_cast<std::ptrdiff_t>(x));
  }

  void bind_arguments(const hal::Dispatch& dispatch, std::vector<Bits>& uniforms) const {
    set_coordinates(ir::Coordinate::count_x, dispatch.cubes, uniforms);
    std::size_t slot = Program::first_argument_slot;
    for (const hal::Binding& buffer : dispatch.buffers) uniforms[slot++] = buffer.length;
    const trace::Signature& signature = program_.signature;
    for (const auto [bits, type] : llvm::zip_equal(dispatch.scalars, signature.scalars)) {
      uniforms[slot++] =
          bits & llvm::maskTrailingOnes<Bits>(trace::bit_width(type.element, signature.index_bits));
    }
  }

  /// False if it could do nothing.
  bool run_until_it_waits(Plane& plane) {
    plane_ = &plane;
    plane.is_blocked = false;
    std::size_t tried = 0;
    for (; !plane.is_waiting && !plane.is_blocked && plane.next < program_.instructions.size();
         ++tried) {
      const Instruction& instruction = program_.instructions[plane.next++];
      if (poison_) poison_->follow(instruction, plane);
      std::visit([&](const auto& step) { execute(step); }, instruction);
    }
    return tried > (plane.is_blocked ? 1 : 0);
  }

  /// Carries out what the planes of a cube wait at, unless some may yet come.
  bool meet(std::span<Plane> cube) {
    const auto first = std::ranges::find_if(cube, &Plane::is_waiting);
    if (first == cube.end() || std::ranges::any_of(cube, &Plane::is_blocked)) return false;
    const Instruction& meeting = program_.instructions[first->next - 1];
    const auto* promise = std::get_if<AssumeUniform>(&meeting);
    unsigned arrived = 0;
    for (Plane& plane : cube) {
      if (!std::exchange(plane.is_waiting, false) || plane.next != first->next) continue;
      arrived += plane.active.size();
      if (promise != nullptr) verify(*promise, *first, plane);
    }
    const Line line = promise != nullptr ? promise->line : std::get<Barrier>(meeting).line;
    if (arrived != units_) {
      reporter_.not_reached_by_all(stamp(*first, first->active.front(), line), arrived);
    }
    if (promise == nullptr) {
      ordering_.sync_cube(first->rank(),
                          std::get<Barrier>(meeting).kind == ir::BarrierKind::storage);
    }
    return true;
  }

  [[nodiscard]] View view(Register value) const { return plane_->view(value); }
  [[nodiscard]] UnitSet where(Register condition) const { return plane_->where(condition); }

  [[nodiscard]] Stamp stamp(const Plane& plane, unsigned unit, Line line) const {
    return ordering_.stamp(plane.first_unit + unit, line);
  }

  // Values

  void execute(const Compute& step) {
    const View result = view(step.result);
    const View a = view(step.operands[0]);
    const View b = view(step.operands[1]);
    const View c = view(step.operands[2]);
    for (std::size_t lane = 0; lane < step.result.lanes; ++lane) {
      for (const unsigned unit : plane_->active) {
        result(unit, lane) = step.evaluate(a(unit, lane), b(unit, lane), c(unit, lane));
      }
    }
  }

  void execute(const UnitPosition& step) {
    const View result = view(step.result);
    for (const unsigned unit : plane_->active)
      result(unit) = Actor::unit_in_cube(plane_->first_unit) + unit;
  }

  void execute(const Extract& step) {
    for (const unsigned unit : plane_->active) {
      const Bits lane = view(step.index)(unit);
      view(step.result)(unit) = lane < step.vector.lanes ? view(step.vector)(unit, lane) : 0;
    }
  }

  void execute(const Insert& step) {
    for (const unsigned unit : plane_->active) {
      std::copy_n(&view(step.vector)(unit), step.vector.lanes, &view(step.result)(unit));
      const Bits lane = view(step.index)(unit);
      if (lane < step.vector.lanes) view(step.result)(unit, lane) = view(step.value)(unit);
    }
  }

  void execute(const Repack& step) {
    std::array<std::byte, max_vector_width * sizeof(Bits)> bytes{};
    for (const unsigned unit : plane_->active) {
      pack(&view(step.value)(unit), step.value, bytes.data());
      unpack(bytes.data(), step.result, &view(step.result)(unit));
    }
  }

  void execute(const Warn& step) {
    for (const unsigned unit : plane_->active) {
      const Bits* lanes = &view(step.condition)(unit);
      if (std::count(lanes, lanes + step.condition.lanes, 1) != 0)
        return reporter_.warn(step, stamp(*plane_, unit, step.line));
    }
  }

  void execute(const Poison& /*step*/) {}

  // Memory

  void execute(const CheckIndex& step) {
    const View result = view(step.result);
    const View index = view(step.index);
    const View length = view(step.length);
    for (const unsigned unit : plane_->active) {
      result(unit) = step.evaluate(index(unit), length(unit));
      if (result(unit) != 0) continue;
      reporter_.out_of_range(step, index(unit), length(unit), stamp(*plane_, unit, step.line));
    }
  }

  void execute(const CheckAlignment& step) {
    for (const unsigned unit : plane_->active) {
      const std::uint64_t start = memory_.offset_of(step.array);
      std::uint64_t offset = start + view(step.offset)(unit);
      // A launch tells alignments apart only up to 16 bytes, so past that both parts must fit.
      if (offset % step.alignment == 0 && start % 16 == 0) offset -= start;
      if (offset % step.alignment == 0) continue;
      reporter_.misaligned(step, offset, stamp(*plane_, unit, step.line));
    }
  }

  void note_use(ArrayId array, bool writes, Line line) {
    if (program_.arrays[array].is_multiplied) engines_.note_registers(*plane_, array, writes, line);
  }

  void execute(const ZeroLocal& step) {
    note_use(step.array, true, program_.arrays[step.array].line);
    for (const unsigned unit : plane_->active) {
      memory_.zero_local(step.array, plane_->first_unit + unit);
    }
  }

  /// Calls `access` for each unit that reaches its element, and gives those that do not.
  template <class Visit>
  UnitSet for_each_access(const Place& place, std::size_t bytes, const Visit& access) {
    UnitSet done;
    for (const unsigned unit : where(place.guard)) {
      const ArrayElement element{place.array, plane_->index(place.index, unit), plane_->rank()};
      const Stamp user = stamp(*plane_, unit, place.line);
      if (std::byte* address = memory_.locate(element, bytes, user)) {
        access(unit, element, user, address);
        done.bits |= std::uint64_t{1} << unit;
      }
    }
    return plane_->active.without(done);
  }

  void zero(Register value, UnitSet units) {
    for (const unsigned unit : units) std::fill_n(&view(value)(unit), value.lanes, 0);
  }

  void execute(const Load& step) {
    note_use(step.place.array, false, step.place.line);
    const std::size_t bytes = step.result.bytes();
    const View result = view(step.result);
    const auto load = [&](unsigned unit, ArrayElement element, Stamp user, std::byte* address) {
      memory_.note(element, bytes, {AccessKind::read, user}, true);
      unpack(address, step.result, &result(unit));
    };
    zero(step.result, for_each_access(step.place, bytes, load));
  }

  void execute(const Store& step) {
    note_use(step.place.array, true, step.place.line);
    const std::size_t bytes = step.value.bytes();
    const View value = view(step.value);
    const auto store = [&](unsigned unit, ArrayElement element, Stamp user, std::byte* address) {
      memory_.note(element, bytes, {AccessKind::write, user}, false);
      pack(&value(unit), step.value, address);
    };
    for_each_access(step.place, bytes, store);
  }

  void execute(const Atomic& step) {
    const std::size_t bytes = step.value.bytes();
    const ir::Space space = program_.arrays[step.place.array].space;
    const bool reads = step.kind != ir::Combiner::store;
    const auto update = [&](unsigned unit, ArrayElement element, Stamp user, std::byte* address) {
      Bits earlier = 0;
      if (reads) unpack(address, step.value, &earlier);
      const bool writes =
          step.expected ? earlier == view(*step.expected)(unit) : step.kind != ir::Combiner::load;
      const Bits later = step.combine(earlier, view(step.value)(unit));
      if (writes) pack(&later, step.value, address);
      view(step.result)(unit) = earlier;

      // The access itself comes after what it acquires, and is among what it releases.
      const AtomicEvent event{address, space, step.order, step.scope};
      if (reads) ordering_.atomic_read(user.unit, event);
      memory_.note(element, bytes,
                   {writes ? AccessKind::atomic_write : AccessKind::atomic_read, user},
                   step.uses_earlier_value);
      if (writes) ordering_.atomic_write(user.unit, event, reads);
    };
    zero(step.result, for_each_access(step.place, bytes, update));
  }

  void execute(const Fence& step) {
    for (const unsigned unit : plane_->active) {
      ordering_.fence(plane_->first_unit + unit, step.order, step.scope);
    }
  }

  // Units together

  void execute(const Barrier& step) {
    if (step.kind == ir::BarrierKind::plane) {
      ordering_.sync_plane(plane_->first_unit / program_.plane_size, plane_->active);
    } else {
      plane_->is_waiting = true;
    }
  }

  /// Compares the units of `plane` with the first of `model`.
  void verify(const AssumeUniform& promise, const Plane& model, const Plane& plane) {
    const unsigned first = model.active.front();
    const Bits* expected = &model.view(promise.value)(first);
    for (const unsigned unit : plane.active) {
      if (std::equal(expected, expected + promise.value.lanes, &plane.view(promise.value)(unit))) {
        continue;
      }
      reporter_.not_uniform(promise, stamp(model, first, promise.line),
                            stamp(plane, unit, promise.line));
    }
  }

  void execute(const AssumeUniform& step) {
    if (step.across_cube) {
      plane_->is_waiting = true;
    } else {
      verify(step, *plane_, *plane_);
    }
  }

  void execute(const Ballot& step) {
    const UnitSet votes = where(step.condition);
    for (const unsigned unit : plane_->active) view(step.result)(unit) = votes.bits;
  }

  void execute(const Shuffle& step) {
    for (const unsigned unit : plane_->active) {
      const Bits source = view(step.source)(unit);
      view(step.result)(unit) = view(step.value)(plane_->active.has(source) ? source : unit);
    }
  }

  void execute(const CombinePlane& step) {
    const UnitSet active = plane_->active;
    const View result = view(step.result);
    std::array<Bits, max_plane_size> totals{};  // each group's is at its first active unit
    for (const unsigned unit : active) {
      totals[unit] = view(step.value)(unit);
      result(unit) = step.exclusive_start.value_or(totals[unit]);
    }
    for (unsigned size = 1; size < program_.plane_size; size *= 2) {
      for (unsigned start = 0; start < program_.plane_size; start += 2 * size) {
        const UnitSet lower = active.within(start, size);
        const UnitSet upper = active.within(start + size, size);
        if (lower.empty() || upper.empty()) continue;
        Bits& total = totals[lower.front()];
        if (step.is_scan) {
          for (const unsigned unit : upper) result(unit) = step.combine(total, result(unit));
        }
        total = step.combine(total, totals[upper.front()]);
      }
    }
    if (step.is_scan) return;
    for (const unsigned unit : active) result(unit) = totals[active.front()];
  }

  void execute(const Print& step) {
    std::string text;
    for (const unsigned unit : plane_->active) {
      llvm::SmallVector<Bits> lanes;
      for (const Register value : step.values) {
        llvm::append_range(lanes, std::span(&view(value)(unit), value.lanes));
      }
      step.format.append_to(text, lanes);
      if (step.fails) return reporter_.failed_assertion(text, stamp(*plane_, unit, step.line));
    }
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }

  void execute(const Async& step) {
    plane_->is_blocked = !engines_.run(program_.async_steps[step.step], *plane_);
    if (plane_->is_blocked) --plane_->next;
  }

  // Control flow

  void activate(UnitSet units, std::uint32_t target_if_none) {
    plane_->active = units;
    if (units.empty()) plane_->next = target_if_none;
  }

  UnitSet resume() {
    const UnitSet units = plane_->suspended.back();
    plane_->suspended.pop_back();
    return units;
  }

  void execute(const Branch& step) {
    const UnitSet taken = where(step.condition);
    plane_->suspended.push_back(plane_->active);
    plane_->suspended.push_back(plane_->active.without(taken));
    activate(taken, step.target);
  }

  void execute(const Otherwise& step) { activate(resume(), step.target); }
  void execute(const EnterLoop& /*step*/) { plane_->suspended.push_back(plane_->active); }
  void execute(const While& step) { activate(where(step.condition), step.target); }
  void execute(const Jump& step) { plane_->next = step.target; }
  void execute(const Join& /*step*/) { plane_->active = resume(); }

  const Program& program_;
  unsigned units_;
  Ordering ordering_;
  Reporter reporter_;
  WatchedMemory memory_;
  Engines engines_;
  std::vector<std::vector<Bits>> uniforms_;  ///< By rank.
  std::vector<Bits> registers_;
  std::optional<PoisonTracker> poison_;
  std::size_t planes_per_cube_;
  std::vector<Plane> planes_;
  Plane* plane_ = nullptr;  ///< The one that is running.
};

}  // namespace

void interpret(const Program& program, const hal::Dispatch& dispatch, Findings& findings) {
  const base::DefaultFloatEnvironment environment;
  Interpreter interpreter(program, dispatch, findings);
  for (std::uint64_t z = 0; z < dispatch.cubes.z; ++z) {
    for (std::uint64_t y = 0; y < dispatch.cubes.y; ++y) {
      for (std::uint64_t x = 0; x < dispatch.cubes.x; x += program.cluster_size) {
        interpreter.run_cluster({x, y, z});
      }
    }
  }
}

}  // namespace cubist::check
