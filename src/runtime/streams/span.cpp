#include "runtime/streams/span.hpp"

#include <exception>
#include <string>

#include "cubist/error.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {

struct Span::Started {
  SpanSink& profiler;
  Stream stream;
  Activity activity;
  std::string name;
  Work work;
  Event start;
  int exceptions = std::uncaught_exceptions();
};

Span::Span(const Stream& stream, Activity activity, std::string_view name, const Work& work) {
  SpanSink* profiler = detail::RuntimeAccess::state(stream).device().profiler();
  if (profiler == nullptr || Unprofiled::is_active() || is_warming_up() || stream.is_capturing()) {
    return;
  }
  started_ = std::make_unique<Started>(
      Started{*profiler, stream, activity, std::string(name), work, stream.record()});
}

Span::~Span() {
  if (started_ == nullptr || std::uncaught_exceptions() > started_->exceptions) return;
  auto& [profiler, stream, activity, name, work, start, exceptions] = *started_;
  try {
    profiler.add(stream, activity, name, work, start, stream.record());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the stream's next call reports it
  }
}

}  // namespace cubist::runtime
