// RUN: cubist-opt --emulate-atomics %s | FileCheck %s

// CHECK-LABEL: @float_sum
// CHECK: %[[GUESS:.*]] = cubist.atomic load
// CHECK: %[[EARLIER:.*]] = scf.while (%[[EXPECTED:.*]] = %[[GUESS]])
// CHECK: arith.addf
// CHECK: %[[FOUND:.*]] = cubist.compare_exchange %[[EXPECTED]], {{.*}} acq_rel cube
// CHECK: arith.cmpi ne, %[[FOUND]], %[[EXPECTED]]
// CHECK: arith.bitcast %[[EARLIER]] : i32 to f32
func.func @float_sum(%a: !cubist.memory<global>, %x: f32, %i: i32, %g: i1) {
  %earlier = cubist.atomic add %x, %a[%i : i32] if %g acq_rel cube : <global>, f32
  return
}

// CHECK-LABEL: @needs_no_loop
// CHECK-NOT: scf.while
// CHECK: cubist.atomic exchange {{.*}} : <global>, i32
// CHECK: cubist.atomic add {{.*}} : <global>, i32
func.func @needs_no_loop(%a: !cubist.memory<global>, %x: f32, %i: i32, %g: i1) {
  %first = cubist.atomic exchange %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %second = cubist.atomic add %i, %a[%i : i32] if %g relaxed device : <global>, i32
  return
}

// CHECK-LABEL: func.func private @atomic_maximum
// CHECK: scf.while
// CHECK-LABEL: @many_of_one_kind
// CHECK-COUNT-5: cubist.call @atomic_maximum(%arg0,
// CHECK: scf.while
// CHECK-NOT: cubist.call
func.func @many_of_one_kind(%a: !cubist.memory<global>, %b: !cubist.memory<global>, %x: f32,
                            %i: i32, %g: i1) {
  %0 = cubist.atomic maximum %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %1 = cubist.atomic maximum %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %2 = cubist.atomic maximum %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %3 = cubist.atomic maximum %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %4 = cubist.atomic maximum %x, %a[%i : i32] if %g relaxed device : <global>, f32
  %5 = cubist.atomic maximum %x, %b[%i : i32] if %g relaxed device : <global>, f32
  return
}
