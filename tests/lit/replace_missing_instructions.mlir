// RUN: cubist-opt --replace-missing-instructions --promote-locals --simplify %s | FileCheck %s

// CHECK-LABEL: @wide_count
// CHECK-COUNT-2: math.ctpop {{.*}} : i32
// CHECK-NOT: math.ctpop
func.func @wide_count(%x: i64) -> i64 {
  %0 = math.ctpop %x : i64
  return %0 : i64
}

// CHECK-LABEL: @narrow_zero
// CHECK-NEXT: %[[WIDTH:.*]] = arith.constant 8 : i8
// CHECK-NEXT: return %[[WIDTH]], %[[WIDTH]]
func.func @narrow_zero() -> (i8, i8) {
  %zero = arith.constant 0 : i8
  %0 = math.ctlz %zero : i8
  %1 = math.cttz %zero : i8
  return %0, %1 : i8, i8
}

// CHECK-LABEL: @refined
// CHECK: arith.divf
// CHECK: math.fma
func.func @refined(%x: f32, %y: f32) -> f32 {
  %0 = arith.divf %x, %y : f32
  return %0 : f32
}

// CHECK-LABEL: @not_refined
// CHECK-NOT: math.fma
// CHECK: return
func.func @not_refined(%x: f32, %y: f32) -> f32 {
  %four = arith.constant 4.0 : f32
  %0 = arith.divf %x, %four : f32
  %1 = arith.divf %0, %y fastmath<arcp> : f32
  return %1 : f32
}
