#include "foreign_array.hpp"

#include <algorithm>
#include <unordered_map>

#include "gil.hpp"
#include "package.hpp"
#include "releases.hpp"

namespace cubist::python {
namespace {

using dlpack::Versioned;

/// DLPack's `DLPackExchangeAPI`, which passes an array with no call into Python.
struct Exchange {
  std::uint32_t major;
  std::uint32_t minor;
  const void* older;
  const void* allocate;
  int (*from_object)(void* object, Versioned** out);
  const void* to_object;
  int (*view_of_object)(void* object, DLTensor* out);  ///< It may be null.
  int (*current_stream)(DLDeviceType type, std::int32_t id, void** out);
};

/// Null if the type offers none.
const Exchange* exchange_of(nb::handle type) {
  constexpr const char* tag = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  const Exchange* exchange = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), tag) != 0)
    exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), tag));
  return exchange != nullptr && exchange->major == Versioned{}.major ? exchange : nullptr;
}

nb::object python_side(const char* name) {
  static auto& functions = *new std::unordered_map<const char*, nb::handle>;
  nb::handle& function = functions[name];
  if (!function.is_valid()) function = package_member("cubist._runtime.exchange", name);
  return untraced(function);
}

/// A function of one argument, or a method of none. One that is written in C is called directly.
class Unary {
 public:
  explicit Unary(nb::object function) : function_(std::move(function)) {
    if (is_in_c(function_, METH_O)) {
      direct_ = PyCFunction_GetFunction(function_.ptr());
      self_ = PyCFunction_GetSelf(function_.ptr());
    }
  }
  /// For objects of exactly this one's type.
  Unary(nb::handle object, const char* name)
      : function_(nb::getattr(object.type(), name, nb::none())), is_method_(true) {
    if (Py_TYPE(function_.ptr()) != &PyMethodDescr_Type) return;
    const nb::object bound = function_.attr("__get__")(object);
    if (is_in_c(bound, METH_NOARGS)) direct_ = PyCFunction_GetFunction(bound.ptr());
  }

  [[nodiscard]] bool exists() const { return !function_.is_none(); }

  nb::object operator()(nb::handle argument) const {
    if (direct_ == nullptr) return function_(argument);
    return checked(is_method_ ? direct_(argument.ptr(), nullptr) : direct_(self_, argument.ptr()));
  }

 private:
  static bool is_in_c(nb::handle function, int convention) {
    return PyCFunction_Check(function.ptr()) && PyCFunction_GetFlags(function.ptr()) == convention;
  }

  nb::object function_;
  bool is_method_ = false;
  PyCFunction direct_ = nullptr;
  PyObject* self_ = nullptr;
};

template <class Managed>
constexpr const char* capsule_name =
    std::is_same_v<Managed, Versioned> ? "dltensor_versioned" : "dltensor";

template <class Managed>
Managed* consume(const nb::object& capsule, const char* used_name) {
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<Managed>) == 0) return nullptr;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
  PyCapsule_SetName(capsule.ptr(), used_name);
  return managed;
}

template <class Managed>
std::shared_ptr<const DLTensor> shared_tensor(Managed* managed) {
  return {&managed->dl_tensor, [managed](const DLTensor* /*tensor*/) {
            if (managed->deleter != nullptr)
              release_later([managed] { managed->deleter(managed); });
          }};
}

template <class Managed>
nb::object capsule_of(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;  // it has been consumed
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  }));
}

}  // namespace

/// What is looked up once for each type of array.
struct ArrayType {
  const Exchange* exchange;
  Unary is_negated;
  Unary increment_version;  ///< Only PyTorch's tensors have it.

  [[nodiscard]] bool is_torchs() const { return increment_version.exists(); }

  static const ArrayType& of(nb::handle object) {
    static auto& known = *new std::unordered_map<PyObject*, ArrayType>;
    static const std::pair<PyObject* const, ArrayType>* latest = nullptr;
    const nb::handle type = object.type();
    if (latest != nullptr && latest->first == type.ptr()) return latest->second;
    auto found = known.find(type.ptr());
    if (found == known.end()) {
      ArrayType facts{exchange_of(type), Unary(object, "is_neg"),
                      Unary(python_side("write_announcer")(type))};
      found = known.emplace(type.inc_ref().ptr(), std::move(facts)).first;
    }
    latest = &*found;
    return latest->second;
  }
};

ForeignArray::ForeignArray(nb::handle object, const std::string& name)
    : object_(object), type_(ArrayType::of(object)) {
  if (!take_directly()) take_capsule(name);
  const DLDeviceType type = tensor_->device.device_type;
  if (!is_on_host() && type != kDLCUDA && type != kDLCUDAManaged && type != kDLROCM)
    throw nb::value_error((name + " is neither on the host nor on a CUDA or ROCm device").c_str());
}

template <class Managed>
void ForeignArray::own(Managed* managed) {
  owned_ = shared_tensor(managed);
  tensor_ = owned_.get();
  if constexpr (std::is_same_v<Managed, Versioned>)
    is_read_only_ = (managed->flags & dlpack::flag_read_only) != 0;
}

// A view has no flag for read-only memory, of which PyTorch has none.
bool ForeignArray::take_view() {
  if (!type_.is_torchs() || type_.exchange->view_of_object == nullptr) return false;
  if (type_.exchange->view_of_object(object_.ptr(), &view_) != 0) {
    PyErr_Clear();
    return false;
  }
  tensor_ = &view_;
  if (is_on_host() || view_.ndim > max_rank || view_.strides == nullptr) return false;
  // Its shape and strides are valid only while this thread has the GIL.
  viewed_.first = first_byte();
  viewed_.device = view_.device;
  viewed_.type = view_.dtype;
  viewed_.rank = view_.ndim;
  std::copy_n(view_.shape, view_.ndim, viewed_.shape.begin());
  std::copy_n(view_.strides, view_.ndim, viewed_.strides.begin());
  view_ = viewed_.view();
  return true;
}

bool ForeignArray::take_directly() {
  const Exchange* exchange = type_.exchange;
  if (exchange == nullptr) return false;
  // PyTorch's lazily negated view would come without its sign.
  if (type_.is_negated.exists() && type_.is_negated(object_).is(Py_True)) return false;
  if (!take_view()) {
    Versioned* managed = nullptr;
    if (exchange->from_object(object_.ptr(), &managed) != 0) {
      PyErr_Clear();  // the other way words the error
      return false;
    }
    own(managed);
  }
  const DLDevice device = tensor_->device;
  if (!is_on_host() &&
      exchange->current_stream(device.device_type, device.device_id, &stream_) != 0)
    throw nb::python_error();
  return true;
}

void ForeignArray::take_capsule(const std::string& name) {
  const auto [capsule, stream, is_immutable] =
      nb::cast<std::tuple<nb::object, std::optional<std::uintptr_t>, bool>>(
          python_side("export")(object_, name));
  if (auto* versioned = consume<Versioned>(capsule, "used_dltensor_versioned")) {
    own(versioned);
    if (versioned->major != Versioned{}.major)
      throw nb::type_error((name + " gives a version of DLPack other than 1").c_str());
  } else if (auto* managed = consume<DLManagedTensor>(capsule, "used_dltensor")) {
    own(managed);
  } else {
    throw nb::type_error((name + " gives no DLPack tensor").c_str());
  }
  stream_ = reinterpret_cast<void*>(stream.value_or(0));
  frees_in_stream_order_ = stream.has_value();
  is_read_only_ = is_read_only_ || is_immutable;
}

bool ForeignArray::is_on_host() const {
  const DLDeviceType type = tensor_->device.device_type;
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
}

std::string ForeignArray::device_name() const {
  const DLDevice device = tensor_->device;
  return (device.device_type == kDLROCM ? "hip:" : "cuda:") + std::to_string(device.device_id);
}

std::byte* ForeignArray::first_byte() const {
  return static_cast<std::byte*>(tensor_->data) + tensor_->byte_offset;
}

bool ForeignArray::has_lasting_stream() const {
  if (!type_.is_torchs()) return false;
  if (stream_ == nullptr) return true;
  bool lasts = false;
  with_gil([&] {
    lasts = nb::cast<bool>(python_side("is_torchs_own_stream")(
        location().device_id, reinterpret_cast<std::uintptr_t>(stream_)));
  });
  return lasts;
}

const AnyTensor* ForeignArray::borrowed(const Stream& stream) const {
  return owned_ == nullptr ? runtime::borrow_tensor(stream, viewed_) : nullptr;
}

AnyTensor ForeignArray::adopted(const Stream& stream, bool keeps_alive) const {
  struct Proxy : Versioned {
    std::shared_ptr<const DLTensor> original;
  };
  auto proxy = std::make_unique<Proxy>();
  proxy->deleter = [](Versioned* self) { delete static_cast<Proxy*>(self); };
  proxy->flags = is_read_only_ ? dlpack::flag_read_only : 0;
  proxy->dl_tensor = *tensor_;
  if (keeps_alive || !frees_in_stream_order_) proxy->original = owned_;
  if (keeps_alive && owned_ == nullptr) {
    with_gil([&] {
      Versioned* managed = nullptr;
      if (type_.exchange->from_object(object_.ptr(), &managed) != 0) throw nb::python_error();
      proxy->original = shared_tensor(managed);
    });
  }
  Versioned* versioned = proxy.get();
  AnyTensor tensor = from_dlpack(stream, reinterpret_cast<DLManagedTensorVersioned*>(versioned));
  std::ignore = proxy.release();
  return tensor;
}

void ForeignArray::announce_write() const {
  if (type_.is_torchs()) type_.increment_version(checked(PyTuple_Pack(1, object_.ptr())));
}

nb::object dlpack_capsule(const Stream& stream, const AnyTensor& tensor, bool is_versioned) {
  if (!is_versioned) return capsule_of(to_dlpack(stream, tensor));
  return capsule_of(reinterpret_cast<Versioned*>(to_dlpack_versioned(stream, tensor)));
}

}  // namespace cubist::python
