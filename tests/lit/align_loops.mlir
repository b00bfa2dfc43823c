// RUN: cubist-opt --align-loops %s | FileCheck %s

// CHECK-LABEL: @a_grid_stride_loop_keeps_its_planes_together
// CHECK: %[[COMMON:.*]]:2 = scf.for unsigned %[[OFFSET:arg[0-9]+]] = %c0_i32
// CHECK-NEXT: cubist.barrier cube
// CHECK-NEXT: %[[I:.*]] = arith.addi %[[UNIT:[0-9]+]], %[[OFFSET]]
// CHECK: cubist.load %arg0[%[[I]]
// CHECK: %[[REST:.*]] = arith.addi %[[UNIT]], %[[COMMON]]#1
// CHECK: scf.while (%{{.*}} = %[[REST]], %{{.*}}, %{{.*}} = %[[COMMON]]#0)
func.func @a_grid_stride_loop_keeps_its_planes_together(%in: !cubist.memory<global>, %n: i32, %step: i32, %g: i1) {
  %zero = arith.constant 0 : i32
  %unit = cubist.position unit : i32
  %moves = arith.cmpi ne, %step, %zero : i32
  %r:2 = scf.while (%i = %unit, %fits = %moves, %sum = %zero) : (i32, i1, i32) -> (i32, i32) {
    %below = arith.cmpi ult, %i, %n : i32
    %goes = arith.andi %below, %fits : i1
    scf.condition(%goes) %i, %sum : i32, i32
  } do {
  ^bb0(%i: i32, %sum: i32):
    %x = cubist.load %in[%i : i32] if %g : <global>, i32
    %total = arith.addi %sum, %x : i32
    %next = arith.addi %i, %step : i32
    %left = arith.subi %n, %i : i32
    %fits = arith.cmpi ugt, %left, %step : i32
    scf.yield %next, %fits, %total : i32, i1, i32
  }
  return
}

// CHECK-LABEL: @a_sliding_window_is_in_the_cache_already
// CHECK-NOT: cubist.barrier
func.func @a_sliding_window_is_in_the_cache_already(%in: !cubist.memory<global>, %n: i32, %g: i1) {
  %one = arith.constant 1 : i32
  %unit = cubist.position unit : i32
  scf.for unsigned %k = %one to %n step %one : i32 {
    %i = arith.addi %unit, %k : i32
    %x = cubist.load %in[%i : i32] if %g : <global>, i32
  }
  return
}

// CHECK-LABEL: @a_loop_with_another_way_out_is_left
// CHECK-NOT: scf.for
// CHECK-NOT: cubist.barrier
func.func @a_loop_with_another_way_out_is_left(%in: !cubist.memory<global>, %n: i32, %step: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %r = scf.while (%i = %unit) : (i32) -> i32 {
    %below = arith.cmpi ult, %i, %n : i32
    %x = cubist.load %in[%i : i32] if %g : <global>, i32
    %differs = arith.cmpi ne, %x, %n : i32
    %goes = arith.andi %below, %differs : i1
    scf.condition(%goes) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return
}
