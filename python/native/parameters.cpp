#include "parameters.hpp"

#include <array>

namespace cubist::python {
namespace {

[[noreturn]] void refuse_type(const Leaf& leaf, const std::string& reason) {
  throw nb::type_error((leaf.name + " " + reason).c_str());
}

[[noreturn]] void refuse_value(const Leaf& leaf, const std::string& reason) {
  throw Error(ErrorKind::invalid_argument, leaf.name + " " + reason);
}

Handle scalar_of(const Leaf& leaf, nb::handle object) {
  const Type type{leaf.element.value()};
  const auto refuse = [&] {
    refuse_type(leaf, "needs " + type.name() + ", but was given " + nb::inst_name(object).c_str());
  };
  Handle number;
  if (type.is_bool()) {
    if (!nb::isinstance<bool>(object) && !nb::hasattr(object, "dtype")) refuse();
    number = detail::number(nb::cast<bool>(nb::bool_(object)));
  } else if (type.is_float()) {
    double real = 0;
    if (!nb::try_cast(object, real)) refuse();
    number = detail::number(real);
  } else {
    if (PyIndex_Check(object.ptr()) == 0) refuse();
    const nb::int_ whole(object);
    std::int64_t small = 0;
    std::uint64_t large = 0;
    if (nb::try_cast(whole, small)) {
      number = detail::number(small);
    } else if (nb::try_cast(whole, large)) {
      number = detail::number(large);
    } else {
      refuse_value(leaf, "does not fit " + type.name());
    }
  }
  try {
    return detail::make(type, {number, {}});
  } catch (const Error& error) {
    throw Error(error.kind(), leaf.name + ": " + error.what());
  }
}

Element element_for(const Leaf& leaf, Type given) {
  static constexpr std::array families{"", "numbers", "integers", "floats", "integers"};
  if (leaf.element ? detail::buffer_element(*leaf.element) == given.element
                   : detail::belongs(given, leaf.family))
    return leaf.element.value_or(given.element);
  const std::string wanted = leaf.element ? Type{*leaf.element}.name()
                                          : families.at(static_cast<std::size_t>(leaf.family));
  refuse_type(leaf, "needs an array of " + wanted + ", but this one holds " + given.name());
}

/// Patches each slice with its element, and takes its constness from the recording.
struct Collect : detail::CollectArguments {
  using CollectArguments::leaf;
  template <class T>
  void leaf(const Slice<T>& slice) {
    Handle handle = Access::handle(slice);
    handle.element = element;
    launch.add_buffer(Access::buffer(slice), handle, is_written);
  }

  Element element;
  bool is_written;
};

struct Bind : detail::BindParameters {
  using BindParameters::leaf;
  template <class T>
  void leaf(Slice<T>& slice) {
    Access::handle(slice).element = element;
    BindParameters::leaf(slice);
  }

  Element element;
};

}  // namespace

std::vector<Handle> Parameters::gather(const Signature& signature, nb::handle arguments,
                                       Arrays& arrays) {
  std::vector<Handle> scalars;
  std::size_t k = 0;
  for (const Leaf& leaf : signature.leaves) {
    const nb::object argument = arguments[k++];
    if (leaf.passing == Passing::scalar) {
      scalars.push_back(scalar_of(leaf, argument));
    } else {
      arrays.add(argument, leaf.name);
    }
  }
  return scalars;
}

Parameters::Parameters(std::shared_ptr<Signature> signature, std::vector<bool> written,
                       const std::vector<Handle>& scalars, const std::vector<AnyTensor>& arrays)
    : signature_(std::move(signature)), written_(std::move(written)) {
  auto scalar = scalars.begin();
  auto array = arrays.begin();
  arguments_.reserve(signature_->leaves.size());
  for (const Leaf& leaf : signature_->leaves) {
    if (leaf.passing == Passing::scalar) {
      elements_.push_back(scalar->element);
      arguments_.emplace_back(*scalar++);
      continue;
    }
    AnyTensor tensor = *array++;
    elements_.push_back(element_for(leaf, tensor.element_type()));
    if (leaf.rank && *leaf.rank != tensor.rank()) {
      refuse_value(leaf, "needs " + std::to_string(*leaf.rank) + " axes, but has the shape " +
                             tensor.shape().to_string());
    }
    if (tensor.element_type().is_bool())
      tensor = {tensor.buffer().reinterpreted({Element::u8}), tensor.shape(), tensor.strides()};
    if (leaf.passing == Passing::slice && !tensor.is_contiguous())
      refuse_value(leaf, "is not contiguous: only a Tensor of numbers may have gaps");
    try {
      if (leaf.passing == Passing::slice) {
        arguments_.emplace_back(Slice<AnyValue>(tensor.buffer().vectorized(leaf.width), {}));
      } else if (leaf.passing == Passing::tensor) {
        const VectorizedTensor vectors =
            leaf.width > 1 ? tensor.vectorized(leaf.width) : VectorizedTensor{tensor, 1};
        arguments_.emplace_back(Tensor<AnyValue>(vectors, {}));
      } else {
        arguments_.emplace_back(TiledTensor<Number>(tensor, {}));
      }
    } catch (const Error& error) {
      throw Error(error.kind(), leaf.name + ": " + error.what());
    }
  }
}

void Parameters::collect(detail::CollectArguments& visitor) const {
  detail::Launch& launch = visitor.launch;
  detail::vouch_for_host_state(launch);
  launch.add_functor(signature_->identity, nullptr);
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    const bool is_written = written_[k];
    launch.add_to_key(&is_written, sizeof is_written);
    Collect collect{{launch}, elements_[k], is_written};
    std::visit(
        [&]<class T>(const T& argument) {
          if constexpr (std::is_same_v<T, Handle>) {
            launch.add_scalar(argument);
          } else {
            detail::walk(argument, collect);
          }
        },
        arguments_[k]);
  }
}

void Parameters::bind(detail::BindParameters& /*visitor*/) {
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    Bind bind{{}, elements_[k]};
    std::visit(
        [&]<class T>(T& argument) {
          if constexpr (std::is_same_v<T, Handle>) {
            argument = detail::next_parameter(Op::argument, argument.type());
          } else {
            detail::walk(argument, bind);
          }
        },
        arguments_[k]);
  }
}

nb::list Parameters::objects() const {
  nb::list objects;
  for (const Argument& each : arguments_) {
    std::visit(
        [&]<class T>(const T& argument) {
          if constexpr (std::is_same_v<T, Slice<AnyValue>>) {
            objects.append(handle_of(argument));
          } else {
            objects.append(nb::cast(argument, nb::rv_policy::copy));
          }
        },
        each);
  }
  return objects;
}

}  // namespace cubist::python
