// Stockham's FFT within a cube. Each stage is a butterfly in a unit's registers, and shared memory
// carries the values to the next. The first stage reads global memory, and the last writes it.

#include <algorithm>
#include <cmath>

#include "kernels/fft/butterflies.hpp"
#include "kernels/fft/signals.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/rounding.hpp"

namespace cubist::kernels {
namespace {

constexpr int usual_radix = 16;

struct Stages {
  /// The positions that a line takes in shared memory.
  [[nodiscard]] int pitch() const {
    if (takes_turns) return length;
    // A half warp of neighbouring lines then meets in no bank.
    const int wanted = std::max(usual_radix / lines, 1) % usual_radix;
    const int padded = length + (length / usual_radix);
    return padded + (((wanted - padded) % usual_radix) + usual_radix) % usual_radix;
  }

  int length;
  std::vector<int> radices;
  int team;   ///< The units of one line.
  int lines;  ///< Of a cube.
  /// @{
  /// Whether neighbouring units take neighbouring lines, since those lie together.
  bool reads_across;
  bool writes_across;
  /// @}
  /// For a CPU: the stages alternate between two arrays, each with its real parts apart. No value
  /// then lives across a barrier.
  bool takes_turns;
};

class Exchange {
 public:
  Exchange(const Stages& stages, Type type)
      : stages_(stages),
        size_(stages.lines * stages.pitch()),
        numbers_(shared<Number>(
            type, stages.radices.size() == 1 ? 2 : size_ * (stages.takes_turns ? 4 : 2))) {}

  [[nodiscard]] Pair read(std::size_t stage, const Index& line, const Index& position,
                          int further) const {
    const Index at = place(line, position, further);
    if (!stages_.takes_turns) return Pair::of(pairs()[at]);
    return {numbers_[at + (stage % 2 * 2 * size_)], numbers_[at + ((stage % 2 * 2 + 1) * size_)]};
  }
  void write(std::size_t stage, const Index& line, const Index& position, int further,
             const Pair& z) const {
    const Index at = place(line, position, further);
    if (!stages_.takes_turns) {
      pairs()[at] = z.lanes();
      return;
    }
    numbers_[at + (stage % 2 * 2 * size_)] = z.re;
    numbers_[at + ((stage % 2 * 2 + 1) * size_)] = z.im;
  }

 private:
  [[nodiscard]] Slice<Vec<Number>> pairs() const {
    return numbers_.as<Vec<Number>>(numbers_.element_type().with_width(2));
  }
  /// Only an even first radix has a stride that needs padding.
  [[nodiscard]] Index place(const Index& line, const Index& position, int further) const {
    if (stages_.takes_turns && stages_.writes_across)
      return (position * stages_.lines) + line + (further * stages_.lines);
    const Index start = line * stages_.pitch();
    if (stages_.takes_turns || stages_.radices[0] % 4 != 0) return start + position + further;
    if (further % usual_radix == 0)
      return start + position + (position / usual_radix) + (further + (further / usual_radix));
    return start + position + further + ((position + further) / usual_radix);
  }

  const Stages& stages_;
  int size_;
  Slice<Number> numbers_;
};

/// The four-step method's twiddles.
struct Twist {
  Index whole;
  Number inverse;
};

void fft_stockham(LinesIn from, LinesOut to, std::vector<Divisor> batch, Index count,
                  Number input_sign, std::array<Number, 2> output_scales,
                  std::optional<Twist> twist, Comptime<Stages> stages) {
  start_early();
  const Type type = input_sign.type();
  const Exchange exchange(stages, type);
  const int length = stages->length;
  int done = 1;  // the length of the transforms so far
  for (std::size_t stage = 0; stage < stages->radices.size(); ++stage) {
    const int radix = stages->radices[stage];
    const int butterflies = length / radix;
    const bool is_last = done == butterflies;
    const bool goes_across = stage == 0 ? stages->reads_across : stages->writes_across;
    const Index line = goes_across          ? unit_pos() % stages->lines
                       : stages->lines == 1 ? Index(0)
                                            : unit_pos() / stages->team;
    const Index member = goes_across          ? unit_pos() / stages->lines
                         : stages->lines == 1 ? unit_pos()
                                              : unit_pos() % stages->team;
    // Cubes take whole runs of the last batch axis, so only that coordinate differs among their
    // lines.
    Coordinates at = unflatten(cube_pos(), batch);
    at.back() = (at.back() * stages->lines) + line;
    const auto for_each_butterfly = [&](const std::function<void(int, const Index&)>& visit) {
      for (int k = 0; k * stages->team < butterflies; ++k) {
        const Index j = member + (k * stages->team);
        if_ ((at.back() < count) &
             (Bool((k + 1) * stages->team <= butterflies) | (j < butterflies)))
          visit(k, j);
      }
    };

    std::vector values(divide_up(butterflies, stages->team),
                       std::vector(radix, Pair{{type, 0}, {type, 0}}));
    const auto gather = [&](int k, const Index& j) {
      for (int r = 0; r < radix; ++r) {
        values[k][r] = stage == 0 ? Pair::of(from.at(at, j + (r * butterflies)))
                                  : exchange.read(stage, line, j, r * butterflies);
      }
    };
    const auto scatter = [&](int k, const Index& j) {
      std::vector<Pair> inputs = values[k];
      if (stage == 0) {
        for (Pair& z : inputs) z.im *= input_sign;
      } else {
        twiddle(inputs, std::nullopt, is_last ? j : j % done, done * radix,
                Number(type, 1.0 / (done * radix)));
      }
      std::vector<Pair> outputs = butterfly(inputs);
      if (is_last && twist)
        twiddle(outputs, j * at.back(), at.back() * done, twist->whole, twist->inverse);
      for (int r = 0; r < radix; ++r) {
        if (is_last) {
          to.at(at, j + (r * done)) =
              Pair{outputs[r].re * output_scales[0], outputs[r].im * output_scales[1]}.lanes();
        } else {
          exchange.write(stage + 1, line, (j / done * (done * radix)) + (j % done), r * done,
                         outputs[r]);
        }
      }
    };
    if (stage == 0 || is_last || stages->takes_turns) {
      for_each_butterfly([&](int k, const Index& j) {
        gather(k, j);
        scatter(k, j);
      });
    } else {
      for_each_butterfly(gather);
      sync_cube();
      for_each_butterfly(scatter);
    }
    // In place, the results must also wait for every load of the input.
    if (!is_last) stage == 0 ? sync_storage() : sync_cube();
    done *= radix;
  }
}

/// As few stages as can be, and then as equal ones, the largest first.
std::vector<int> radices_of(int length, int largest) {
  if (length == 1) return {};
  std::vector<int> best;
  for (int radix = std::min(largest, length); radix > 1; --radix) {
    const auto is_prime = [&] {
      int factor = 2;
      while (radix % factor != 0) ++factor;
      return factor == radix;
    };
    if (length % radix != 0 || (radix > usual_radix && !is_prime())) continue;
    std::vector<int> all = radices_of(length / radix, radix);
    if (all.empty() && radix != length) continue;
    all.insert(all.begin(), radix);
    if (best.empty() || all.size() < best.size() ||
        (all.size() == best.size() && all.back() > best.back()))
      best = all;
  }
  return best;
}

int lines_across(const Target& target, Type type, const FftPlan& plan) {
  return planes_are_registers(target) ? target.plane_size
                                      : plan.segment_bytes / static_cast<int>(2 * type.bytes());
}

/// Puts the batch axis along which the lines lie closest last, and merges those that continue it.
void order_batch(Signals& from, Signals& to, bool keeps_last) {
  struct Both {
    Signals::Axis in;
    Signals::Axis out;
  };
  std::vector<Both> axes;
  for (std::size_t k = 0; k < from.batch.size(); ++k) {
    if (from.batch[k].extent > 1 || (keeps_last && k + 1 == from.batch.size()))
      axes.push_back({from.batch[k], to.batch[k]});
  }
  std::ranges::sort(
      axes.begin(), axes.end() - (keeps_last ? 1 : 0), std::greater(),
      [&](const Both& axis) { return to.line.stride == 1 ? axis.in.stride : axis.out.stride; });
  from.batch.clear();
  to.batch.clear();
  for (const auto& [in, out] : axes) {
    const bool continues = !keeps_last && !from.batch.empty() &&
                           from.batch.back().stride == in.extent * in.stride &&
                           to.batch.back().stride == out.extent * out.stride;
    const std::uint64_t extent = in.extent * (continues ? from.batch.back().extent : 1);
    from.batch.resize(from.batch.size() - (continues ? 1 : 0));
    to.batch.resize(from.batch.size());
    from.batch.push_back({extent, in.stride});
    to.batch.push_back({extent, out.stride});
  }
  if (from.batch.empty()) from.batch = to.batch = {{1, 0}};
}

}  // namespace

bool is_smooth(std::uint64_t length) {
  for (std::uint64_t factor = 2; factor <= largest_radix; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

std::uint64_t longest_in_cube(const Target& target, Type type, bool is_strided,
                              const FftPlan& plan) {
  const std::uint64_t bytes = 2 * type.bytes();
  const std::uint64_t room =
      planes_are_registers(target)
          ? target.max_shared_bytes / 2
          : std::min<std::uint64_t>(target.max_shared_bytes * 3 / 4, plan.cube_bytes);
  return std::min<std::uint64_t>(room / bytes, std::uint64_t{usual_radix} * target.max_units) /
         (is_strided ? lines_across(target, type, plan) : 1);
}

void transform_in_cubes(const Stream& stream, const Signals& given_from, const Signals& given_to,
                        const Ends& ends, const FftPlan& plan, std::uint64_t whole) {
  Signals from = given_from;
  Signals to = given_to;
  order_batch(from, to, whole != 0);
  const Target& target = target_of(stream);
  const Type type = from.type();
  const auto length = static_cast<int>(from.line.extent);
  const std::uint64_t count = from.batch.back().extent;
  Stages stages{.length = length,
                .radices = length == 1 ? std::vector{1} : radices_of(length, largest_radix),
                .team = 1,
                .lines = 1,
                .reads_across = count > 1 && from.line.stride > 1 &&
                                from.batch.back().stride < from.line.stride,
                .writes_across = count > 1 && to.batch.back().stride < to.line.stride,
                .takes_turns = planes_are_registers(target)};
  stages.team = length / stages.radices[0];
  if (stages.reads_across || stages.writes_across) stages.lines = lines_across(target, type, plan);
  const int enough_units = stages.takes_turns ? 32 : 128;
  while (2 * stages.lines * stages.team <= enough_units + (stages.takes_turns ? 0 : stages.team) &&
         std::cmp_less_equal(2 * stages.lines * length, longest_in_cube(target, type, false, plan)))
    stages.lines *= 2;
  while (stages.lines > 1 && std::cmp_greater_equal(stages.lines / 2, count)) stages.lines /= 2;
  stages.team = std::min(stages.team, target.max_units / stages.lines);

  Signals cubes = from;
  cubes.batch.back().extent = divide_up(count, stages.lines);
  std::optional<Twist> twist;
  if (whole != 0) twist.emplace(Twist{whole, real_number(type, 1 / static_cast<double>(whole))});
  const auto elements = static_cast<double>(from.lines() * length);
  launch_unchecked<fft_stockham>.doing({.bytes = 4 * elements * static_cast<double>(type.bytes()),
                                        .operations = 5 * elements * std::log2(length),
                                        .element = type.element})(
      stream, {cubes.lines(), stages.lines * stages.team}, LinesIn::of(from), LinesOut::of(to),
      divisors_of(cubes), count, ends.input_sign(type), ends.output_scales(type), twist, stages);
}

}  // namespace cubist::kernels
