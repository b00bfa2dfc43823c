// `kernel[grid]` and its call, as slots of Python's C API: a Python frame or a general binding
// would cost as much as all the rest. A call that `Kernel` has left no shortcut for goes back to
// it.

#include <cxxabi.h>
#include <structmember.h>

#include <array>
#include <exception>
#include <utility>

#include "launch.hpp"
#include "package.hpp"

namespace cubist::python {
namespace {

/// Runs a slot's work, and turns an exception into Python's, as a bound function would.
template <class Work>
PyObject* as_slot(const Work& work) {
  try {
    return work().release().ptr();
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    const nb::object translated =
        nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
    return PyObject_CallNoArgs(translated.ptr());
  }
}

nb::handle item(nb::handle tuple, Py_ssize_t number) {
  return PyTuple_GetItem(tuple.ptr(), number);
}

/// Null if it is gone. See `cubist._front.dependencies.Watched`.
nb::object read(nb::handle holder, nb::handle name) {
  if (name.is_none()) return checked(PyObject_CallNoArgs(holder.ptr()));
  if (PyDict_CheckExact(holder.ptr())) return nb::borrow(PyDict_GetItem(holder.ptr(), name.ptr()));
  nb::object value = nb::steal(PyObject_GetAttr(holder.ptr(), name.ptr()));
  if (value.is_valid()) return value;
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  return {};
}

bool are_unchanged(nb::handle watched) {
  for (Py_ssize_t k = 0, count = PyTuple_Size(watched.ptr()); k < count; ++k) {
    const nb::handle watch = item(watched, k);
    if (!read(item(watch, 0), item(watch, 1)).is(item(watch, 2))) return false;
  }
  return true;
}

/// The members of `cubist._runtime.kernel.Shortcut`.
enum Shortcut : std::uint8_t { is_comptime, variants, watched, compared, recordings, places };

constexpr Py_ssize_t most_arguments = 32;

/// False if nothing has been done, because `Kernel` must look at this call.
bool take_shortcut(nb::handle shortcut, std::span<PyObject* const> arguments, nb::handle grid,
                   nb::handle place) {
  const nb::handle flags = item(shortcut, is_comptime);
  const Py_ssize_t count = std::ssize(arguments);
  if (count != PyTuple_Size(flags.ptr()) || count > most_arguments ||
      PyList_Size(item(shortcut, recordings).ptr()) != 0 || !are_unchanged(item(shortcut, watched)))
    return false;
  if (const nb::handle rest = item(shortcut, compared);
      !rest.is_none() && !untraced(rest.type().attr("hold_by_value"))(rest).is(Py_True))
    return false;

  // Each compile-time value takes two steps through the tree: its type, and itself.
  std::array<PyObject*, most_arguments> leaves;
  std::size_t leaf_count = 0;
  nb::object node = nb::borrow(item(shortcut, variants));
  const auto descend = [&](nb::handle key) {
    node = nb::borrow(PyDict_GetItemWithError(node.ptr(), key.ptr()));
    if (!node.is_valid() && PyErr_Occurred() != nullptr) throw nb::python_error();
    return node.is_valid();
  };
  for (Py_ssize_t k = 0; k < count; ++k) {
    const nb::handle argument = arguments[k];
    if (!item(flags, k).is(Py_True)) {
      leaves[leaf_count++] = argument.ptr();
    } else if (!descend(argument.type()) || !descend(argument)) {
      return false;
    }
  }
  if (!descend(Py_None)) return false;

  nb::object entered;
  if (place.is_none()) {
    entered = checked(PyObject_CallNoArgs(item(shortcut, places).ptr()));
    place = item(entered, PyTuple_Size(entered.ptr()) - 1);
  }
  launch(node, std::span(leaves).first(leaf_count), place, grid);
  return true;
}

/// What `kernel[grid, place]` gives.
struct BoundLaunch {
  PyObject header;
  PyObject* (*call)(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* names);
  PyObject* kernel;
  PyObject* grid;
  PyObject* place;

  static BoundLaunch& of(PyObject* self) { return *reinterpret_cast<BoundLaunch*>(self); }
  [[nodiscard]] std::array<PyObject*, 3> members() const { return {kernel, grid, place}; }
};

nb::handle bound_launch_type;
nb::handle shortcut_name;
/// The memory of one that has been dropped, as most are before the next is made.
PyObject* spare_bound_launch = nullptr;

// Python has had vectorcall since 3.8, but its limited API names these only from 3.12 on.
constexpr unsigned has_vectorcall = 1U << 11U;
constexpr std::size_t argument_count_mask = SIZE_MAX / 2;

nb::object launch_in_python(PyObject* self, nb::handle arguments, nb::handle keywords) {
  const auto [kernel, grid, place] = BoundLaunch::of(self).members();
  return untraced(nb::handle(kernel).type().attr("_launch"))(
      nb::handle(kernel), nb::handle(grid), nb::handle(place), arguments, keywords);
}

PyObject* call_with_tuple(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return as_slot([&] {
    return launch_in_python(self, arguments,
                            keywords != nullptr ? nb::borrow(keywords) : nb::dict());
  });
}

PyObject* call(PyObject* self, PyObject* const* given, std::size_t count, PyObject* names) {
  return as_slot([&]() -> nb::object {
    const std::span arguments(given, count & argument_count_mask);
    if (names == nullptr) {
      const auto [kernel, grid, place] = BoundLaunch::of(self).members();
      const nb::object shortcut = checked(PyObject_GetAttr(kernel, shortcut_name.ptr()));
      if (!shortcut.is_none() && take_shortcut(shortcut, arguments, grid, place)) return nb::none();
    }
    nb::list positional;
    for (PyObject* argument : arguments) positional.append(nb::handle(argument));
    const nb::dict keywords;
    for (Py_ssize_t k = 0; names != nullptr && k < PyTuple_Size(names); ++k)
      keywords[item(names, k)] = nb::handle(given[arguments.size() + k]);
    return launch_in_python(self, positional, keywords);
  });
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  for (PyObject* member : BoundLaunch::of(self).members()) Py_VISIT(member);
  return 0;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  const auto members = BoundLaunch::of(self).members();
  if (PyObject* older = std::exchange(spare_bound_launch, self)) PyObject_GC_Del(older);
  for (PyObject* member : members) Py_XDECREF(member);
  bound_launch_type.dec_ref();
}

PyObject* subscript(PyObject* kernel, PyObject* key) {
  return as_slot([&] {
    nb::object grid = nb::borrow(key);
    nb::object place = nb::none();
    if (!nb::isinstance<Grid>(key)) {
      const nb::object both = untraced(nb::handle(kernel).type().attr("_grid_and_place"))(grid);
      grid = both[0];
      place = both[1];
    }
    auto* type = reinterpret_cast<PyTypeObject*>(bound_launch_type.ptr());
    PyObject* spare = std::exchange(spare_bound_launch, nullptr);
    nb::object bound =
        checked(spare != nullptr ? PyObject_Init(spare, type) : PyType_GenericAlloc(type, 0));
    BoundLaunch& members = BoundLaunch::of(bound.ptr());
    members.call = call;
    members.kernel = Py_NewRef(kernel);
    members.grid = grid.release().ptr();
    members.place = place.release().ptr();
    if (spare != nullptr) PyObject_GC_Track(spare);
    return bound;
  });
}

template <class Target>
PyType_Slot slot(int which, Target* target) {
  return {which, reinterpret_cast<void*>(target)};
}

nb::object make_type(const char* name, int bytes, unsigned flags, std::vector<PyType_Slot> slots) {
  slots.push_back({});
  PyType_Spec specification{name, bytes, 0, flags, slots.data()};
  return checked(PyType_FromSpec(&specification));
}

}  // namespace

void bind_launcher(nb::module_& module) {
  shortcut_name = checked(PyUnicode_InternFromString("_shortcut")).release();
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(BoundLaunch, call), READONLY, nullptr}, {}}};
  bound_launch_type =
      make_type("cubist._native.BoundLaunch", sizeof(BoundLaunch),
                has_vectorcall | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                {slot(Py_tp_call, call_with_tuple), slot(Py_tp_members, members.data()),
                 slot(Py_tp_traverse, traverse), slot(Py_tp_dealloc, deallocate)})
          .release();
  module.attr("Launcher") = make_type("cubist._native.Launcher", sizeof(PyObject),
                                      Py_TPFLAGS_BASETYPE, {slot(Py_mp_subscript, subscript)});
  module.def("are_unchanged", [](const nb::tuple& watched) { return are_unchanged(watched); });
}

}  // namespace cubist::python
