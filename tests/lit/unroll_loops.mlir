// RUN: cubist-opt --unroll-hinted-loops --unroll-small-loops --simplify %s | FileCheck %s

// CHECK-LABEL: @hinted
// CHECK: scf.for {{.*}} step %c3_i32
// CHECK-COUNT-3: cubist.store
// CHECK: scf.for {{.*}} step %c1_i32
// CHECK: cubist.store
// CHECK-NOT: cubist.store
func.func @hinted(%m: !cubist.memory<global>, %n: i32, %ok: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %k = %c0 to %n step %c1 : i32 {
    cubist.store %k, %m[%k : i32] if %ok : <global>, i32
  } {cubist.unroll = 3}
  return
}

// CHECK-LABEL: @few_trips
// CHECK-NOT: scf.for
// CHECK-COUNT-3: cubist.store
// CHECK-NOT: cubist.store
func.func @few_trips(%m: !cubist.memory<global>, %ok: i1) {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c5 = arith.constant 5 : i32
  scf.for %k = %c0 to %c5 step %c2 : i32 {
    cubist.store %k, %m[%k : i32] if %ok : <global>, i32
  }
  return
}
