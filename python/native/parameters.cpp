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

/// Puts the parameter's name before an error.
template <class Make>
auto naming(const Leaf& leaf, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    throw Error(error.kind(), leaf.name + ": " + error.what());
  }
}

Handle scalar_of(const Leaf& leaf, nb::handle object) {
  const Type type{leaf.element.value()};
  const auto refuse = [&] {
    refuse_type(leaf, "needs " + type.name() + ", but was given " + nb::inst_name(object).c_str());
  };
  Handle number;
  const bool is_plain = PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr());
  if (!is_plain && nb::try_cast(nb::getattr(object, "_raw", nb::none()), number)) {
    if (number.type() != type) refuse();
  } else if (type.is_bool()) {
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
  return naming(leaf, [&] { return detail::make(type, {number, {}}); });
}

kernels::QuantizedView quantized_view(const QuantizedFormat& format,
                                      const std::vector<AnyTensor>& parts) {
  const auto& [storage, shape, block, is_transposed] = format;
  const kernels::QuantizedTensor tensor(storage, shape, parts.at(0), parts.at(1), block,
                                        parts.size() > 2 ? std::optional(parts[2]) : std::nullopt);
  return is_transposed ? tensor.transposed() : tensor;
}

/// Those whose members have all their types, so that they need no patching.
template <class T>
constexpr bool is_prepared =
    std::is_same_v<T, Divisor> || std::is_same_v<T, kernels::QuantizedView>;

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

void Parameters::gather(const Signature& signature, std::span<PyObject* const> leaves,
                        Values& values, Arrays& arrays) {
  if (leaves.size() != signature.leaves.size())
    throw Error(ErrorKind::internal, "the arguments do not match their signature");
  values.reserve(leaves.size());
  std::size_t k = 0;
  for (const Leaf& leaf : signature.leaves) {
    const nb::handle argument = leaves[k++];
    if (leaf.is_array()) {
      arrays.add(argument, leaf.name);
    } else if (leaf.passing == Passing::quantized) {
      values.emplace_back(nb::cast<QuantizedFormat>(argument));
    } else {
      values.emplace_back(scalar_of(leaf, argument));
    }
  }
}

Parameters::Parameters(std::shared_ptr<Signature> signature, Flags written, const Values& values,
                       const Arrays& arrays)
    : signature_(std::move(signature)),
      written_(std::move(written)),
      arguments_(values.get_allocator()),
      elements_(values.get_allocator()) {
  auto value = values.begin();
  std::size_t array = 0;
  std::vector<AnyTensor> parts;
  arguments_.reserve(signature_->leaves.size());
  elements_.reserve(signature_->leaves.size());
  for (const Leaf& leaf : signature_->leaves) {
    Element& element = elements_.emplace_back();
    if (leaf.passing == Passing::scalar) {
      arguments_.emplace_back(std::get<Handle>(*value++));
    } else if (leaf.passing == Passing::divisor) {
      arguments_.emplace_back(Divisor(std::get<Handle>(*value++).bits));
    } else if (leaf.passing == Passing::quantized_part) {
      parts.push_back(arrays[array++].tensor);
      arguments_.emplace_back(std::monostate{});
    } else if (leaf.passing == Passing::quantized) {
      const auto& format = std::get<QuantizedFormat>(*value++);
      arguments_.emplace_back(naming(leaf, [&] { return quantized_view(format, parts); }));
      parts.clear();
    } else {
      const AnyTensor& tensor = arrays[array++].tensor;
      element = element_for(leaf, tensor.element_type());
      if (tensor.element_type().is_bool()) {
        add_array(leaf,
                  {tensor.buffer().reinterpreted({Element::u8}), tensor.shape(), tensor.strides()});
      } else {
        add_array(leaf, tensor);
      }
    }
  }
}

void Parameters::add_array(const Leaf& leaf, const AnyTensor& tensor) {
  if (leaf.rank && *leaf.rank != tensor.rank()) {
    refuse_value(leaf, "needs " + std::to_string(*leaf.rank) + " axes, but has the shape " +
                           tensor.shape().to_string());
  }
  if (leaf.passing == Passing::slice && !tensor.is_contiguous())
    refuse_value(leaf,
                 "is not contiguous: only a Tensor of numbers may have gaps or another order");
  const auto add = [&]<class T>(std::in_place_type_t<T> type, const auto& from) {
    arguments_.emplace_back(type, from, Location{});
  };
  naming(leaf, [&] {
    if (leaf.passing == Passing::slice) {
      add(std::in_place_type<Slice<AnyValue>>, tensor.buffer().vectorized(leaf.width));
    } else if (leaf.passing == Passing::tiled_tensor) {
      add(std::in_place_type<TiledTensor<Number>>, tensor);
    } else {
      add(std::in_place_type<Tensor<AnyValue>>,
          leaf.width > 1 ? tensor.vectorized(leaf.width) : VectorizedTensor{tensor, 1});
    }
  });
}

bool Parameters::update(const Flags& written, const Values& values) {
  if (written != written_) return false;
  auto value = values.begin();
  for (Argument& argument : arguments_) {
    if (auto* scalar = std::get_if<Handle>(&argument)) {
      *scalar = std::get<Handle>(*value++);
    } else if (std::holds_alternative<Divisor>(argument) ||
               std::holds_alternative<kernels::QuantizedView>(argument)) {
      return false;
    }
  }
  return true;
}

void Parameters::collect(detail::CollectArguments& visitor) const {
  detail::Launch& launch = visitor.launch;
  detail::vouch_for_host_state(launch);
  launch.add_functor(signature_->identity, nullptr);
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    const bool is_written = written_[k] != 0;
    launch.add_to_key(&is_written, sizeof is_written);
    Collect collect{{launch}, elements_[k], is_written};
    std::visit(
        [&]<class T>(const T& argument) {
          if constexpr (std::is_same_v<T, Handle>) {
            launch.add_scalar(argument);
          } else if constexpr (is_prepared<T>) {
            detail::walk(argument, visitor);
          } else if constexpr (!std::is_same_v<T, std::monostate>) {
            detail::walk(argument, collect);
          }
        },
        arguments_[k]);
  }
}

void Parameters::bind(detail::BindParameters& visitor) {
  for (std::size_t k = 0; k < arguments_.size(); ++k) {
    Bind bind{{}, elements_[k]};
    std::visit(
        [&]<class T>(T& argument) {
          if constexpr (std::is_same_v<T, Handle>) {
            argument = detail::next_parameter(Op::argument, argument.type());
          } else if constexpr (is_prepared<T>) {
            detail::walk(argument, visitor);
          } else if constexpr (!std::is_same_v<T, std::monostate>) {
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
