// RUN: cubist-opt --simplify %s | FileCheck %s

// CHECK-LABEL: @common_subexpressions
// CHECK: %[[SUM:.*]] = arith.addi
// CHECK: %[[LOADED:.*]] = cubist.load
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[LOADED]], %[[LOADED]] :
func.func @common_subexpressions(%m: !cubist.memory<global>, %a: i32, %g: i1) -> (i32, i32, f32, f32) {
  %0 = arith.addi %a, %a : i32
  %1 = arith.addi %a, %a : i32
  %2 = cubist.load %m[%0 : i32] if %g : <global>, f32
  %3 = cubist.load %m[%1 : i32] if %g : <global>, f32
  return %0, %1, %2, %3 : i32, i32, f32, f32
}

// CHECK-LABEL: @no_load_is_reused_past_a_store_or_a_barrier
// CHECK-COUNT-3: cubist.load
func.func @no_load_is_reused_past_a_store_or_a_barrier(%m: !cubist.memory<global>, %n: !cubist.memory<global>, %i: i32, %g: i1) -> (f32, f32) {
  %0 = cubist.load %m[%i : i32] if %g : <global>, f32
  cubist.store %0, %n[%i : i32] if %g : <global>, f32
  %1 = cubist.load %m[%i : i32] if %g : <global>, f32
  cubist.barrier storage
  %2 = cubist.load %m[%i : i32] if %g : <global>, f32
  return %1, %2 : f32, f32
}

// Other units are active inside the branch.
// CHECK-LABEL: @no_plane_operation_is_reused_or_speculated
// CHECK: cubist.reduce
// CHECK: scf.if
// CHECK-NEXT: cubist.reduce
func.func @no_plane_operation_is_reused_or_speculated(%x: i32, %c: i1) -> i32 {
  %0 = cubist.reduce add %x : i32
  %1 = scf.if %c -> i32 {
    %2 = cubist.reduce add %x : i32
    scf.yield %2 : i32
  } else {
    scf.yield %0 : i32
  }
  return %1 : i32
}

// CHECK-LABEL: @dead_code
// CHECK-NEXT: cubist.atomic
// CHECK-NEXT: return
func.func @dead_code(%m: !cubist.memory<global>, %i: i32, %g: i1) {
  %false = arith.constant false
  %unused = cubist.local 8 of f32 : <local>
  %0 = cubist.load %m[%i : i32] if %g : <global>, i32
  %1 = arith.muli %0, %0 : i32
  scf.if %false {
    cubist.store %1, %m[%i : i32] if %g : <global>, i32
  }
  %2 = cubist.atomic add %i, %m[%i : i32] if %g relaxed device : <global>, i32
  return
}

// CHECK-LABEL: @a_small_branch_becomes_a_select
// CHECK-NOT: scf.if
// CHECK: arith.select
func.func @a_small_branch_becomes_a_select(%x: i32, %c: i1) -> i32 {
  %0 = scf.if %c -> i32 {
    %1 = arith.muli %x, %x : i32
    scf.yield %1 : i32
  } else {
    scf.yield %x : i32
  }
  return %0 : i32
}

// CHECK-LABEL: @loads_and_divisions_stay_under_their_guards
// CHECK: scf.if
// CHECK-NEXT: cubist.load
// CHECK: scf.if
// CHECK-NEXT: arith.divui
func.func @loads_and_divisions_stay_under_their_guards(%m: !cubist.memory<global>, %x: i32, %c: i1, %d: i1) -> i32 {
  %true = arith.constant true
  %0 = scf.if %c -> i32 {
    %2 = cubist.load %m[%x : i32] if %true : <global>, i32
    scf.yield %2 : i32
  } else {
    scf.yield %x : i32
  }
  %1 = scf.if %d -> i32 {
    %2 = arith.divui %x, %0 : i32
    scf.yield %2 : i32
  } else {
    scf.yield %x : i32
  }
  return %1 : i32
}

// CHECK-LABEL: @either_of_two_comparisons
// CHECK: %[[PAST:.*]] = arith.cmpi uge
// CHECK: arith.ori %[[PAST]], %arg3
func.func @either_of_two_comparisons(%out: !cubist.memory<global>, %i: i32, %n: i32, %other: i1) {
  %past = arith.cmpi uge, %i, %n : i32
  %within = arith.cmpi ult, %i, %n : i32
  %either = arith.select %within, %other, %past : i1
  cubist.store %i, %out[%i : i32] if %either : <global>, i32
  return
}

// CHECK-LABEL: @constant_halves
// CHECK: arith.constant dense<[-1.500000e+00, 0x7FC00000]> : vector<2xf32>
// CHECK-NOT: cubist.routine
func.func @constant_halves(%out: !cubist.memory<global>, %i: i32, %g: i1) {
  %bits = arith.constant dense<[0xBE00, 0x7E00]> : vector<2xi16>
  %wide = cubist.routine "cast"(%bits) "F16" to "F32" : (vector<2xi16>) -> vector<2xf32>
  cubist.store %wide, %out[%i : i32] if %g : <global>, vector<2xf32>
  return
}

// CHECK-LABEL: @loop_whose_arm_only_yields_a_value
// CHECK: %[[NEXT:.*]] = arith.addi
// CHECK: %[[PASSED:.*]] = arith.select %{{.*}}, %[[NEXT]]
// CHECK: scf.condition({{.*}}) %[[PASSED]]
func.func @loop_whose_arm_only_yields_a_value(%out: !cubist.memory<global>, %n: i32, %g: i1) -> i32 {
  %one = arith.constant 1 : i32
  %last = scf.while (%i = %one) : (i32) -> i32 {
    %next = arith.addi %i, %one : i32
    %goes_on = arith.cmpi ult, %i, %n : i32
    %passed = scf.if %goes_on -> i32 {
      cubist.store %one, %out[%one : i32] if %g : <global>, i32
      scf.yield %next : i32
    } else {
      scf.yield %n : i32
    }
    scf.condition(%goes_on) %passed : i32
  } do {
  ^bb0(%i: i32):
    scf.yield %i : i32
  }
  return %last : i32
}
