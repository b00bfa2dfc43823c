#include "foreign_array.hpp"

#include <unordered_map>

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
  const void* view_of_object;
  int (*current_stream)(DLDeviceType type, std::int32_t id, void** out);
};

/// Null if the type offers none.
const Exchange* exchange_of(nb::handle type) {
  static auto& known = *new std::unordered_map<PyObject*, const Exchange*>;
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  constexpr const char* tag = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  const Exchange* exchange = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), tag) != 0)
    exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), tag));
  if (exchange != nullptr && exchange->major != Versioned{}.major) exchange = nullptr;
  return known[type.inc_ref().ptr()] = exchange;
}

const nb::object& python_side(const char* name) {
  static auto& functions = *new std::unordered_map<const char*, nb::object>;
  nb::object& function = functions[name];
  if (!function.is_valid()) function = nb::module_::import_("cubist._runtime.exchange").attr(name);
  return function;
}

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
nb::object capsule_of(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;  // it has been consumed
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  }));
}

}  // namespace

ForeignArray::ForeignArray(nb::handle object, const std::string& name) {
  if (!take_directly(object)) take_capsule(object, name);
  if (!is_on_host() && tensor_->device.device_type != kDLCUDA &&
      tensor_->device.device_type != kDLCUDAManaged) {
    throw nb::value_error((name + " is neither on the host nor on a CUDA device").c_str());
  }
}

template <class Managed>
void ForeignArray::own(Managed* managed) {
  tensor_ = {&managed->dl_tensor, [managed](const DLTensor* /*tensor*/) {
               if (managed->deleter != nullptr)
                 release_later([managed] { managed->deleter(managed); });
             }};
  if constexpr (std::is_same_v<Managed, Versioned>)
    is_read_only_ = (managed->flags & dlpack::flag_read_only) != 0;
}

bool ForeignArray::take_directly(nb::handle object) {
  const Exchange* exchange = exchange_of(object.type());
  // PyTorch's lazily negated view would come without its sign.
  if (exchange == nullptr || (nb::hasattr(object, "is_neg") && object.attr("is_neg")().is(Py_True)))
    return false;
  Versioned* managed = nullptr;
  if (exchange->from_object(object.ptr(), &managed) != 0) {
    PyErr_Clear();  // the other way words the error
    return false;
  }
  own(managed);
  const DLDevice device = tensor_->device;
  if (!is_on_host() &&
      exchange->current_stream(device.device_type, device.device_id, &stream_) != 0)
    throw nb::python_error();
  return true;
}

void ForeignArray::take_capsule(nb::handle object, const std::string& name) {
  const auto [capsule, stream, is_immutable] =
      nb::cast<std::tuple<nb::object, std::optional<std::uintptr_t>, bool>>(
          python_side("export")(object, name));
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
  return tensor_->device.device_type == kDLCPU || tensor_->device.device_type == kDLCUDAHost;
}

std::string ForeignArray::device_name() const {
  return "cuda:" + std::to_string(tensor_->device.device_id);
}

std::byte* ForeignArray::first_byte() const {
  return static_cast<std::byte*>(tensor_->data) + tensor_->byte_offset;
}

AnyTensor ForeignArray::adopted(const Stream& stream, bool keeps_alive) const {
  struct Proxy : Versioned {
    std::shared_ptr<const DLTensor> original;
  };
  auto proxy = std::make_unique<Proxy>();
  proxy->deleter = [](Versioned* self) { delete static_cast<Proxy*>(self); };
  proxy->flags = is_read_only_ ? dlpack::flag_read_only : 0;
  proxy->dl_tensor = *tensor_;
  if (keeps_alive || !frees_in_stream_order_) proxy->original = tensor_;
  Versioned* versioned = proxy.get();
  AnyTensor tensor = from_dlpack(stream, reinterpret_cast<DLManagedTensorVersioned*>(versioned));
  std::ignore = proxy.release();
  return tensor;
}

void announce_write(nb::handle array) {
  static auto& announcers = *new std::unordered_map<PyObject*, nb::object>;
  const nb::handle type = array.type();
  if (!announcers.contains(type.ptr()))
    announcers[type.inc_ref().ptr()] = python_side("write_announcer")(type);
  const nb::object announce = announcers.at(type.ptr());
  if (!announce.is_none()) announce(nb::make_tuple(array));
}

nb::object dlpack_capsule(const Stream& stream, const AnyTensor& tensor, bool is_versioned) {
  if (!is_versioned) return capsule_of(to_dlpack(stream, tensor));
  return capsule_of(reinterpret_cast<Versioned*>(to_dlpack_versioned(stream, tensor)));
}

}  // namespace cubist::python
