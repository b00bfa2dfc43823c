#include "kernels/dispatch/checks.hpp"

#include "cubist/error.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/tensors/overlap.hpp"

namespace cubist::kernels {
namespace {

std::string is(std::string_view name, const AnyTensor& tensor) {
  return std::string(name) + " is " + describe(tensor);
}

}  // namespace

std::string describe(const AnyTensor& tensor) {
  return tensor.element_type().name() + " " + tensor.shape().to_string();
}

void Checker::refuse(const std::string& message) const {
  throw Error(ErrorKind::invalid_argument, std::string(function) + ": " + message);
}

int Checker::axis(const AnyTensor& tensor, int axis) const {
  if (axis < -tensor.rank() || axis >= tensor.rank()) {
    refuse("there is no axis " + std::to_string(axis) + " in the shape " +
           tensor.shape().to_string());
  }
  return axis < 0 ? axis + tensor.rank() : axis;
}

void Checker::shape(std::string_view name, const AnyTensor& tensor, const Dimensions& shape) const {
  if (tensor.shape() != shape) {
    refuse(is(name, tensor) + ", but must have the shape " + shape.to_string());
  }
}

void Checker::shape_but_for(int axis, std::string_view name, const AnyTensor& tensor,
                            const Dimensions& shape) const {
  Dimensions wanted = shape;
  if (tensor.rank() == shape.rank()) wanted[axis] = tensor.shape()[axis];
  if (tensor.shape() == wanted) return;
  std::string pattern;
  for (int k = 0; k < shape.rank(); ++k) {
    pattern += (k == 0 ? "" : ", ") + (k == axis ? "any" : std::to_string(shape[k]));
  }
  refuse(is(name, tensor) + ", but must have the shape {" + pattern + "}");
}

AnyTensor Checker::broadcast(std::string_view name, const AnyTensor& tensor,
                             const Dimensions& shape) const {
  try {
    return tensor.broadcast(shape);
  } catch (const Error&) {
    refuse(is(name, tensor) + ", which cannot be broadcast to the shape " + shape.to_string());
  }
}

void Checker::one_axis(std::string_view name, const AnyTensor& tensor) const {
  if (tensor.rank() != 1) refuse(is(name, tensor) + ", but must have one axis");
}

void Checker::type(std::string_view name, const AnyTensor& tensor, Type type) const {
  if (tensor.element_type() != type) refuse(is(name, tensor) + ", but must hold " + type.name());
}

void Checker::floats(std::string_view name, const AnyTensor& tensor) const {
  if (!tensor.element_type().is_float()) refuse(is(name, tensor) + ", but must hold floats");
}

void Checker::integers(std::string_view name, const AnyTensor& tensor) const {
  if (!tensor.element_type().is_integer()) refuse(is(name, tensor) + ", but must hold integers");
}

void Checker::counts_to(std::string_view name, const AnyTensor& tensor,
                        std::uint64_t largest) const {
  if (largest > largest_count(tensor.element_type())) {
    refuse(is(name, tensor) + ", but may have to hold " + std::to_string(largest) +
           ": give it a wider type");
  }
}

void Checker::writable(std::string_view name, const AnyTensor& tensor) const {
  if (!overlaps_itself(tensor)) return;
  std::string cause = "overlaps itself";
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] == 0)
      cause = "repeats an element along axis " + std::to_string(axis);
  }
  refuse(is(name, tensor) + " with strides " + tensor.strides().to_string() + ", so it " + cause +
         ": give each position an element of its own");
}

void Checker::apart(std::initializer_list<Named> outputs,
                    std::initializer_list<Named> inputs) const {
  for (const Named& output : outputs) {
    if (output.tensor == nullptr) continue;
    writable(output.name, *output.tensor);
    const auto require_apart = [&](const Named& other) {
      if (other.tensor != nullptr && share_memory(*output.tensor, *other.tensor))
        refuse(std::string(output.name) + " must not overlap " + std::string(other.name));
    };
    std::for_each(outputs.begin(), &output, require_apart);
    std::ranges::for_each(inputs, require_apart);
  }
}

}  // namespace cubist::kernels
