// RUN: cubist-opt --promote-locals %s | FileCheck %s

// CHECK-LABEL: @through_a_branch
// CHECK-SAME: (%[[C:.*]]: i1, %[[X:.*]]: f32)
// CHECK: %[[ZERO:.*]] = arith.constant 0.000000e+00 : f32
// CHECK-NOT: cubist.local
// CHECK: %[[JOINED:.*]] = scf.if %[[C]]
// CHECK-NEXT: scf.yield %[[X]]
// CHECK: scf.yield %[[ZERO]]
// CHECK: return %[[ZERO]], %[[JOINED]] :
func.func @through_a_branch(%c: i1, %x: f32) -> (f32, f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %array = cubist.local 2 of f32 : <local>
  scf.if %c {
    cubist.store %x, %array[%c1 : i32] if %true : <local>, f32
  }
  %0 = cubist.load %array[%c0 : i32] if %true : <local>, f32
  %1 = cubist.load %array[%c1 : i32] if %true : <local>, f32
  return %0, %1 : f32, f32
}

// The variable declared inside starts at 0 in every trip, and is not carried.
// CHECK-LABEL: @round_a_loop
// CHECK: %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK: %[[TOTAL:.*]] = scf.for %[[I:.*]] = {{.*}} iter_args(%[[SUM:.*]] = %[[ZERO]]) -> (i32)
// CHECK-NEXT: %[[FRESH:.*]] = arith.addi %[[ZERO]], %[[I]]
// CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[SUM]], %[[FRESH]]
// CHECK-NEXT: scf.yield %[[NEXT]] : i32
// CHECK: return %[[TOTAL]]
func.func @round_a_loop(%n: i32) -> i32 {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %sum = cubist.local 1 of i32 : <local>
  scf.for %i = %c0 to %n step %n : i32 {
    %fresh = cubist.local 1 of i32 : <local>
    %0 = cubist.load %fresh[%c0 : i32] if %true : <local>, i32
    %1 = arith.addi %0, %i : i32
    cubist.store %1, %fresh[%c0 : i32] if %true : <local>, i32
    %2 = cubist.load %sum[%c0 : i32] if %true : <local>, i32
    %3 = arith.addi %2, %1 : i32
    cubist.store %3, %sum[%c0 : i32] if %true : <local>, i32
  }
  %4 = cubist.load %sum[%c0 : i32] if %true : <local>, i32
  return %4 : i32
}

// CHECK-LABEL: @out_of_a_while_loop
// CHECK: %[[LAST:.*]] = scf.while (%[[BEFORE:.*]] = %{{.*}})
// CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[BEFORE]]
// CHECK-NEXT: scf.condition(%{{.*}}) %[[NEXT]]
// CHECK: return %[[LAST]]
func.func @out_of_a_while_loop(%n: i32, %c: i1) -> i32 {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %x = cubist.local 1 of i32 : <local>
  scf.while : () -> () {
    %0 = cubist.load %x[%c0 : i32] if %true : <local>, i32
    %1 = arith.addi %0, %n : i32
    cubist.store %1, %x[%c0 : i32] if %true : <local>, i32
    scf.condition(%c)
  } do {
    scf.yield
  }
  %2 = cubist.load %x[%c0 : i32] if %true : <local>, i32
  return %2 : i32
}

// CHECK-LABEL: @stays_in_memory
// CHECK: cubist.local 2 of
// CHECK: cubist.local 3 of
// CHECK: cubist.local 4 of
// CHECK: cubist.local 1000 of
func.func @stays_in_memory(%i: i32, %g: i1) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %indexed = cubist.local 2 of i32 : <local>
  %guarded = cubist.local 3 of i32 : <local>
  %overrun = cubist.local 4 of i32 : <local>
  %large = cubist.local 1000 of i32 : <local>
  cubist.store %i, %indexed[%i : i32] if %true : <local>, i32
  cubist.store %i, %guarded[%c0 : i32] if %g : <local>, i32
  cubist.store %i, %overrun[%c4 : i32] if %true : <local>, i32
  cubist.store %i, %large[%c0 : i32] if %true : <local>, i32
  return
}
