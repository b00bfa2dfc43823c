#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <llvm/ADT/DenseSet.h>

#include "cubist/runtime/device.hpp"
#include "devices/check/access_history.hpp"
#include "devices/check/program.hpp"

namespace cubist::check {

/// What a device has found, and not yet told the user.
class Findings {
 public:
  explicit Findings(LogLevel log) : log_(log) {}

  /// Writes to standard error, unless there has been a warning with this key.
  void warn(const std::string& key, const std::string& message);
  /// An error that may follow from another, such as an unwritten read from a race, is listed later.
  void add_fault(std::string message, bool may_be_consequence);
  /// Throws all that was found as one error, and forgets them.
  void throw_faults();

 private:
  LogLevel log_;
  std::set<std::string> warned_;
  std::vector<std::string> causes_;
  std::vector<std::string> consequences_;
  bool has_more_ = false;
};

/// An element of an array, counted in the type of an access to it.
struct ArrayElement {
  ArrayId array;
  std::int64_t index;
  unsigned rank = 0;  ///< Of the cube whose array it is, if that is a shared one.
};

/// Formats the errors found in one launch, each once for its lines. A stamp gives the line and the
/// unit.
class Reporter {
 public:
  Reporter(const Program& program, Extent cubes, const Ordering& ordering, Findings& findings)
      : program_(program), cubes_(cubes), ordering_(ordering), findings_(findings) {}

  void warn(const Warn& warning, Stamp user);
  void not_finite(Stamp origin);
  void race(ArrayElement element, Access earlier, Access later);
  void unwritten_read(ArrayElement element, Stamp reader);
  void out_of_range(const CheckIndex& check, Bits index, Bits length, Stamp user);
  /// An access that its guard should have stopped.
  void stray_access(ArrayElement element, Stamp user);
  void misaligned(const CheckAlignment& check, std::uint64_t offset, Stamp user);
  void not_uniform(const AssumeUniform& promise, Stamp one, Stamp other);
  void failed_assertion(const std::string& message, Stamp user);
  void not_reached_by_all(Stamp present, unsigned count);

  void unfenced(ArrayElement element, Stamp store, Stamp read);
  void registers_in_use(Stamp user, Line product, bool writes);
  void deadlock(Stamp waiter, const std::string& awaited);
  void arrives_at_full_phase(Stamp user, unsigned arrivals);
  void too_many_bytes(Stamp user, std::int64_t bytes, std::int64_t most);
  void outlives_cube(Stamp access, unsigned rank);
  void cube_may_not_have_started(Stamp user);
  /// `start` counts bytes.
  void misaligned_tile(Stamp user, ArrayElement start, unsigned alignment);
  void bad_corner(Stamp user, llvm::ArrayRef<std::int64_t> corner);

 private:
  enum class Fault : std::uint8_t {
    warning,
    finite,
    race,
    unwritten,
    range,
    stray,
    alignment,
    uniform,
    assertion,
    reached,
    lifetime
  };

  bool is_new(Fault fault, Stamp at, Line other = 0);
  [[nodiscard]] std::string heading(Stamp at) const;
  [[nodiscard]] std::string unit_of(Stamp stamp) const;
  [[nodiscard]] std::string name_of(ArrayId array) const;
  [[nodiscard]] std::string name_of(ArrayElement element) const;

  const Program& program_;
  Extent cubes_;
  const Ordering& ordering_;
  Findings& findings_;
  llvm::DenseSet<std::tuple<Fault, Line, Line>> reported_;
};

}  // namespace cubist::check
