// Branches, loops and scopes, which the front end records in one run.

#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {

void bind_control(nb::module_& module) {
  module.def("record_branch", traced([](Handle condition) {
               return detail::record_blocks(Op::branch, {&condition, 1}, 0, here());
             }));
  module.def("record_scope", traced([](bool is_outlined) {
               return detail::record_blocks(Op::scope, {}, is_outlined ? 1 : 0, here());
             }),
             nb::arg("is_outlined") = false);
  module.def("record_endless_loop",
             traced([] { return detail::record_blocks(Op::loop, {}, 0, here()); }));
  module.def("record_counted_loop", traced([](const Given& start, const Given& end,
                                              const Given& step, unsigned unrolling) {
               const Location where = here();
               const std::array bounds = detail::range_bounds(
                   operand_of(start, where), operand_of(end, where), operand_of(step, where));
               return detail::record_blocks(Op::loop, bounds, unrolling, where);
             }));
  module.def("enter_body", traced_pointer(detail::enter_body));
  module.def("leave_body", traced_pointer(detail::leave_body));
  module.def("break_out",
             traced([](detail::Frame frame) { detail::record_jump(Op::break_out, frame); }));
  module.def("continue_loop",
             traced([](detail::Frame frame) { detail::record_jump(Op::continue_loop, frame); }));
  module.def("return_from_kernel", traced([] { detail::record_jump(Op::return_from_kernel, 0); }));
  module.def("record_again", detail::record_again);
}

}  // namespace cubist::python
