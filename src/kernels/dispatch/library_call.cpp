#include "kernels/dispatch/library_call.hpp"

#include "kernels/dispatch/checks.hpp"
#include "runtime/streams/span.hpp"

namespace cubist::kernels {
namespace {

thread_local bool is_in_call = false;

}  // namespace

struct LibraryCall::Timed : runtime::Span {
  using Span::Span;
};

LibraryCall::LibraryCall(const Stream& stream, std::string_view function,
                         std::initializer_list<std::reference_wrapper<const AnyTensor>> tensors) {
  if (!runtime::is_profiled(stream) || is_in_call) return;
  std::string name(function);
  for (const AnyTensor& tensor : tensors) name += " " + describe(tensor);
  timed_ = std::make_unique<Timed>(stream, Activity::library, name);
  is_in_call = true;
}

LibraryCall::~LibraryCall() {
  if (timed_) is_in_call = false;
}

}  // namespace cubist::kernels
