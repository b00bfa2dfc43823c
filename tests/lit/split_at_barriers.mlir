// RUN: cubist-opt --split-at-barriers %s | FileCheck %s --implicit-check-not=cubist.barrier

// The index is computed again, the loaded value waits in memory, and the uniform one is a result.
// CHECK-LABEL: @values_cross
// CHECK: %[[HOME:.*]] = cubist.local 1 of f32 {unzeroed}
// CHECK: %[[SAME:.*]] = cubist.each_plane -> i32 {
// CHECK: cubist.store %{{.*}}, %[[HOME]]
// CHECK: cubist.each_plane {
// CHECK-DAG: %[[UNIT:.*]] = cubist.position unit
// CHECK-DAG: %[[INDEX:.*]] = arith.addi %[[UNIT]], %[[SAME]]
// CHECK-DAG: %[[X:.*]] = cubist.load %[[HOME]]
// CHECK: cubist.store %[[X]], %arg1[%[[INDEX]]
func.func @values_cross(%in: !cubist.memory<global>, %out: !cubist.memory<global>, %k: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %same = cubist.load %in[%k : i32] if %g : <global>, i32
  %index = arith.addi %unit, %same : i32
  %x = cubist.load %in[%index : i32] if %g : <global>, f32
  cubist.barrier cube
  cubist.store %x, %out[%index : i32] if %g : <global>, f32
  return
}

// CHECK-LABEL: @a_loop_runs_once_for_the_cube
// CHECK: %[[HOME:.*]] = cubist.local 1 of i32 {unzeroed}
// CHECK: cubist.each_plane
// CHECK: cubist.store %{{.*}}, %[[HOME]]
// CHECK: scf.for
// CHECK: cubist.each_plane
// CHECK: cubist.load %[[HOME]]
// CHECK: cubist.store %{{.*}}, %[[HOME]]
// CHECK: scf.yield %c0_i32
func.func @a_loop_runs_once_for_the_cube(%out: !cubist.memory<global>, %n: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %last = scf.for %i = %n to %n step %n iter_args(%x = %unit) -> i32 : i32 {
    cubist.barrier cube
    %next = arith.muli %x, %i : i32
    scf.yield %next : i32
  }
  cubist.store %last, %out[%unit : i32] if %g : <global>, i32
  return
}

// CHECK-LABEL: @one_plane_is_in_step_already
// CHECK-NOT: cubist.local
// CHECK: cubist.each_plane
// CHECK-NOT: cubist.each_plane
func.func @one_plane_is_in_step_already(%m: !cubist.memory<global>, %g: i1) attributes {cubist.units = 32} {
  %unit = cubist.position unit : i32
  %x = cubist.load %m[%unit : i32] if %g : <global>, i32
  cubist.barrier cube
  cubist.store %unit, %m[%x : i32] if %g : <global>, i32
  return
}
