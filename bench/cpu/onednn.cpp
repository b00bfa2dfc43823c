// oneDNN is opened at run time, so that the program builds and starts without it. The constants
// and signatures are those of its C API, version 3.

#include "cpu/onednn.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "host.hpp"

namespace cubist::bench {
namespace {

constexpr int status_unimplemented = 3;
constexpr int engine_cpu = 1;
constexpr unsigned stream_in_order = 1;
constexpr int type_bf16 = 2;
constexpr int type_f32 = 3;
constexpr int type_s32 = 4;
constexpr int type_s8 = 5;
constexpr int argument_source = 1;
constexpr int argument_destination = 17;
constexpr int argument_weights = 33;
using Extents = std::array<std::int64_t, 12>;

struct Argument {
  int role;
  void* memory;
};

template <class Function>
Function* find_function(const std::string& name) {
  return reinterpret_cast<Function*>(peer_function("libdnnl.so.3", name));
}

template <class... Arguments>
void call(const std::string& name, Arguments... arguments) {
  const int status = find_function<int(Arguments...)>(name)(arguments...);
  if (status == status_unimplemented) throw Skipped("it lacks this type on this processor");
  if (status != 0) throw std::runtime_error(name + " gave status " + std::to_string(status));
}

/// Calls a function whose first parameter receives an object of that `kind`.
template <class... Arguments>
std::shared_ptr<void> create(const std::string& kind, const std::string& name,
                             Arguments... arguments) {
  void* object = nullptr;
  call(name, &object, arguments...);
  return {object, find_function<int(void*)>("dnnl_" + kind + "_destroy")};
}

}  // namespace

OneDnnMatmul::Matrix::Matrix(const Handle& engine, const AnyTensor& tensor)
    : values(HostCopy(tensor).bytes()) {
  const auto extents = [](const Dimensions& of) {
    Extents all{};
    std::ranges::copy(of, all.begin());
    return all;
  };
  const Type element = tensor.element_type();
  const int of_integers = element.bytes() == 1 ? type_s8 : type_s32;
  const int type = element.is_integer() ? of_integers : element.bytes() == 2 ? type_bf16 : type_f32;
  layout = create("memory_desc", "dnnl_memory_desc_create_with_strides", tensor.rank(),
                  extents(tensor.shape()).data(), type, extents(tensor.strides()).data());
  memory = create("memory", "dnnl_memory_create", layout.get(), engine.get(), values.data());
}

OneDnnMatmul::OneDnnMatmul(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out)
    : engine_(create("engine", "dnnl_engine_create", engine_cpu, std::size_t{0})),
      stream_(create("stream", "dnnl_stream_create", engine_.get(), stream_in_order)),
      a_(engine_, a),
      b_(engine_, b),
      out_(engine_, out) {
  const void* no_bias = nullptr;
  const void* no_attributes = nullptr;
  const Handle choice =
      create("primitive_desc", "dnnl_matmul_primitive_desc_create", engine_.get(), a_.layout.get(),
             b_.layout.get(), no_bias, out_.layout.get(), no_attributes);
  primitive_ = create("primitive", "dnnl_primitive_create", choice.get());
}

std::string OneDnnMatmul::name() {
  const int* version = find_function<const int*()>("dnnl_version")();
  return "oneDNN " + std::to_string(version[0]) + "." + std::to_string(version[1]);
}

void OneDnnMatmul::operator()() const {
  const std::array<Argument, 3> arguments{{{argument_source, a_.memory.get()},
                                           {argument_weights, b_.memory.get()},
                                           {argument_destination, out_.memory.get()}}};
  call("dnnl_primitive_execute", primitive_.get(), stream_.get(),
       static_cast<int>(arguments.size()), arguments.data());
  call("dnnl_stream_wait", stream_.get());
}

void OneDnnMatmul::read_output(HostCopy& to) const {
  std::memcpy(to.bytes().data(), out_.values.data(), to.bytes().size());
}

}  // namespace cubist::bench
