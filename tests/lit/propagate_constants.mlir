// RUN: cubist-opt --propagate-constants --simplify %s | FileCheck %s

// CHECK-LABEL: @constant_round_a_loop
// CHECK: %[[ONE:.*]] = arith.constant 1 : i32
// CHECK-NEXT: return %[[ONE]]
func.func @constant_round_a_loop(%start: i32, %end: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %0 = scf.for %i = %start to %end step %c1 iter_args(%x = %c1) -> i32 : i32 {
    %square = arith.muli %x, %x : i32
    scf.yield %square : i32
  }
  return %0 : i32
}

// CHECK-LABEL: @changed_by_the_loop
// CHECK: %[[RESULT:.*]] = scf.for
// CHECK: return %[[RESULT]]
func.func @changed_by_the_loop(%start: i32, %end: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %0 = scf.for %i = %start to %end step %c1 iter_args(%x = %c1) -> i32 : i32 {
    %double = arith.addi %x, %x : i32
    scf.yield %double : i32
  }
  return %0 : i32
}
