// RUN: cubist-opt --split-at-barriers --jam-planes %s | FileCheck %s

// CHECK-LABEL: @four_planes_share_a_load
// CHECK-COUNT-4: cubist.position unit {cubist.plane =
// CHECK: scf.for {{.*}} -> (i32, i32, i32, i32)
// CHECK-NEXT: cubist.load
// CHECK-NOT: cubist.load
// CHECK-COUNT-4: arith.muli
// CHECK: cubist.jammed = 4
func.func @four_planes_share_a_load(%m: !cubist.memory<global>, %n: i32, %g: i1) {
  %one = arith.constant 1 : i32
  %unit = cubist.position unit : i32
  %last = scf.for %k = %one to %n step %one iter_args(%x = %unit) -> i32 : i32 {
    %factor = cubist.load %m[%k : i32] if %g : <global>, i32
    %next = arith.muli %x, %factor : i32
    scf.yield %next : i32
  }
  cubist.store %last, %m[%unit : i32] if %g : <global>, i32
  return
}

// CHECK-LABEL: @a_divergent_loop_runs_while_any_plane_does
// CHECK: scf.while
// CHECK-NOT: scf.while
// CHECK: cubist.ballot
// CHECK: cubist.jammed = 4
func.func @a_divergent_loop_runs_while_any_plane_does(%m: !cubist.memory<global>, %n: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %last = scf.while (%x = %unit) : (i32) -> i32 {
    %goes = arith.cmpi ne, %x, %n : i32
    scf.condition(%goes) %x : i32
  } do {
  ^bb0(%x: i32):
    %next = cubist.load %m[%x : i32] if %g : <global>, i32
    scf.yield %next : i32
  }
  return
}

// The second plane would wait for a lock that the first has not yet given back.
// CHECK-LABEL: @planes_that_take_a_lock_stay_apart
// CHECK-NOT: cubist.jammed
func.func @planes_that_take_a_lock_stay_apart(%m: !cubist.memory<global>, %n: i32, %g: i1) {
  %one = arith.constant 1 : i32
  %unit = cubist.position unit : i32
  scf.while : () -> () {
    %held = cubist.atomic exchange %one, %m[%n : i32] if %g acquire device : <global>, i32
    %waits = arith.cmpi eq, %held, %one : i32
    scf.condition(%waits)
  } do {
    scf.yield
  }
  %last = scf.for %k = %one to %n step %one iter_args(%x = %unit) -> i32 : i32 {
    %next = arith.muli %x, %k : i32
    scf.yield %next : i32
  }
  %none = cubist.atomic store %last, %m[%n : i32] if %g release device : <global>, i32
  return
}
