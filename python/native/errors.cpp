#include "errors.hpp"

#include <utility>

#include "ctrl_c.hpp"
#include "parts.hpp"

namespace cubist::python {
namespace {

/// The tuner ends a trial with an exception that no handler may take.
thread_local std::exception_ptr passing_through;

nb::module_ errors() { return nb::module_::import_("cubist.errors"); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A file's name in the message need not be UTF-8.
    const nb::object exception =
        errors().attr("from_native")(error.kind(), nb::bytes(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } catch (const Interruption& interruption) {
    try {
      std::rethrow_exception(interruption.error);
    } catch (nb::python_error& error) {
      error.restore();
    }
  } catch (const cpu::Stopped&) {
    raise_keyboard_interrupt();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    passing_through = thrown;
    PyErr_SetNone(nb::object(errors().attr("Unwinding")).ptr());
  }
}

}  // namespace

void rethrow_natively(const nb::python_error& error) {
  if (error.matches(errors().attr("Unwinding")))
    std::rethrow_exception(std::exchange(passing_through, nullptr));
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): the tuner's handlers must miss it
  if (!error.matches(PyExc_Exception)) throw Interruption{std::current_exception()};
  const nb::object kind = nb::getattr(error.value(), "kind", nb::none());
  if (nb::isinstance<ErrorKind>(kind) && detail::is_in_tuning_trial())
    throw Error(nb::cast<ErrorKind>(kind), nb::str(error.value()).c_str());
  throw;
}

void bind_errors(nb::module_& module) {
  nb::enum_<ErrorKind>(module, "ErrorKind")
      .value("invalid_argument", ErrorKind::invalid_argument)
      .value("invalid_kernel", ErrorKind::invalid_kernel)
      .value("unsupported", ErrorKind::unsupported)
      .value("limit_exceeded", ErrorKind::limit_exceeded)
      .value("out_of_memory", ErrorKind::out_of_memory)
      .value("check_failed", ErrorKind::check_failed)
      .value("unavailable", ErrorKind::unavailable)
      .value("driver", ErrorKind::driver)
      .value("internal", ErrorKind::internal)
      .value("device_lost", ErrorKind::device_lost)
      .value("capturing", ErrorKind::capturing);

  nb::register_exception_translator(translate);
}

}  // namespace cubist::python
