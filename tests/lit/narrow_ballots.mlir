// RUN: cubist-opt --narrow-ballots --simplify --verify-diagnostics --split-input-file %s | FileCheck %s

// CHECK-LABEL: @long_shifts_give_zero
// CHECK: %[[VOTES:.*]] = cubist.ballot
// CHECK-NEXT: %[[WORD:.*]] = arith.trunci %[[VOTES]] : i64 to i32
// CHECK-NOT: i64
// CHECK: %[[SHIFTED:.*]] = arith.shrui %[[WORD]]
// CHECK: arith.select %{{.*}}, %[[SHIFTED]], %c0_i32
func.func @long_shifts_give_zero(%out: !cubist.memory<global>, %i: i32, %g: i1) {
  %votes = cubist.ballot %g
  %count = arith.extui %i : i32 to i64
  %shifted = arith.shrui %votes, %count : i64
  %low = arith.trunci %shifted : i64 to i32
  cubist.store %low, %out[%i : i32] if %g : <global>, i32
  return
}

// -----

func.func @sums_need_the_upper_half(%g: i1) {
  %votes = cubist.ballot %g
  // expected-error @+1 {{does not support U64}}
  %sum = arith.addi %votes, %votes : i64
  return
}
