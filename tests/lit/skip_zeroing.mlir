// RUN: cubist-opt --skip-zeroing --promote-locals %s | FileCheck %s

// CHECK-LABEL: @filled_first
// CHECK: cubist.local 8 of i32 {unzeroed}
// CHECK: cubist.local 9 of i32 :
func.func @filled_first(%i: i32) -> (i32, i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %whole = cubist.local 8 of i32 : <local>
  %in_part = cubist.local 9 of i32 : <local>
  scf.for %k = %c0 to %c8 step %c1 : i32 {
    cubist.store %k, %whole[%k : i32] if %true : <local>, i32
    cubist.store %k, %in_part[%k : i32] if %true : <local>, i32
  }
  %x = cubist.load %whole[%i : i32] if %true : <local>, i32
  %y = cubist.load %in_part[%i : i32] if %true : <local>, i32
  return %x, %y : i32, i32
}

// CHECK-LABEL: @stack
// CHECK: cubist.local 64 of i32 {unzeroed}
// CHECK: scf.for
// CHECK: %[[WRITTEN:.*]] = arith.cmpi ult, %arg1
// CHECK: cubist.load {{.*}} if %[[WRITTEN]]
func.func @stack(%top: i32, %i: i32) -> i32 {
  %true = arith.constant true
  %stack = cubist.local 64 of i32 : <local>
  cubist.store %i, %stack[%top : i32] if %true : <local>, i32
  %x = cubist.load %stack[%i : i32] if %true : <local>, i32
  return %x : i32
}
