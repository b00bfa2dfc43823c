#pragma once

// The statistics of a row that softmax and the norms rescale it by. One algorithm finds them from
// a chunk's elements, and from the summaries of a row's chunks.

#include <functional>
#include <optional>
#include <vector>

#include "kernels/rows/tasks.hpp"

namespace cubist::kernels {

enum class Normalization { softmax, log_softmax, layer_norm, rms_norm };

/// Of some elements of a row, each multiplied by `prescale`.
struct Summary {
  Number count;
  Number prescale;  ///< A power of two that keeps a norm's squares in range; nearly always 1.
  Number centre;    ///< The largest element for softmax, the mean for layer norm, and else 0.
  Number residue;   ///< What the mean loses by its rounding, where that matters.
  Number spread;    ///< The sum of exponentials, or of squares, about the centre.
};

/// An element, or the centre of a chunk that stands for many.
struct Sample {
  Number value;
  std::optional<Summary> chunk;
};

/// The samples of a group of units, which all get each result.
struct Samples {
  using Lift = std::function<Number(const Sample&)>;

  int group;
  std::function<Number(const Lift&)> own_sum;
  /// It ignores NaN, and starts from its first argument.
  std::function<Number(const Number&, const Lift&)> own_peak;

  [[nodiscard]] Number sum(const Lift& lift) const;
  [[nodiscard]] Number peak(const Number& least, const Lift& lift) const;
};

struct Method {
  Normalization kind;
  Type type;

  [[nodiscard]] bool is_softmax() const {
    return kind == Normalization::softmax || kind == Normalization::log_softmax;
  }
  /// The members that it uses.
  [[nodiscard]] std::vector<Number Summary::*> fields() const;
  [[nodiscard]] Summary of_nothing() const;
  /// The exponential of softmax.
  [[nodiscard]] Number term(const Number& x) const;

  /// `length` is the row's, of which the samples may be only a part. A norm's epsilon comes as its
  /// square root, which can be scaled as an element is. A second measurement goes over `again`.
  [[nodiscard]] Summary measure(const Samples& samples, bool is_whole_row, const Number& length,
                                const Number& root_epsilon,
                                const std::optional<Samples>& again = {}) const;
  /// What each element is multiplied by; or for logarithms, what is taken from it.
  [[nodiscard]] Number scale(const Summary& row, const Number& length,
                             const Number& root_epsilon) const;
};

void check_epsilon(const Checker& check, double epsilon);
/// Rounded to the type in which it is used. One that overflows that gives results of 0 anyway.
Number root_of(double epsilon, Type type);

/// An array of summaries, as an array for each of the method's fields.
struct Summaries {
  Slice<Number> numbers;
  Index count;

  [[nodiscard]] Summary load(const Method& method, const Index& place) const;
  void store(const Method& method, const Index& place, const Summary& summary) const;
};

/// The elements of a task's chunk.
Samples elements_of(const Task& task, const Sweep& sweep, Type type);
/// `chunks` summaries from `first` on, `stride` apart.
Samples chunks_of(const Summaries& summaries, const Method& method, const Index& first,
                  const Index& stride, const Index& chunks, int group);

}  // namespace cubist::kernels
