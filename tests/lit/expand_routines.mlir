// RUN: cubist-opt --expand-routines --inline-calls --simplify %s | FileCheck %s

// CHECK-LABEL: @expanded
// CHECK-NOT: cubist.routine
// CHECK: math.fma {{.*}} : vector<4xf32>
// CHECK-NOT: cubist.routine
// CHECK: return
func.func @expanded(%x: vector<4xf32>) -> vector<4xf32> {
  %0 = cubist.routine "exp2"(%x) "F32" to "F32" : (vector<4xf32>) -> vector<4xf32>
  return %0 : vector<4xf32>
}

// The same instructions give the result of a constant as of a loaded operand.
// CHECK-LABEL: @folded
// CHECK-NEXT: %[[EIGHT:.*]] = arith.constant 8.000000e+00 : f32
// CHECK-NEXT: return %[[EIGHT]]
func.func @folded() -> f32 {
  %three = arith.constant 3.0 : f32
  %0 = cubist.routine "exp2"(%three) "F32" to "F32" : (f32) -> f32
  return %0 : f32
}

// CHECK-LABEL: @native
// CHECK-NEXT: cubist.routine "exp2"
// CHECK-NEXT: cubist.routine "cast"
func.func @native(%x: f32) -> i16 {
  %approximate = cubist.routine "exp2"(%x) "F32" to "F32" {relaxations = 32 : i32} : (f32) -> f32
  %0 = cubist.routine "cast"(%approximate) "F32" to "F16" : (f32) -> i16
  return %0 : i16
}
