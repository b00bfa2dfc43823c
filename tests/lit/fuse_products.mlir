// RUN: cubist-opt --fuse-products %s | FileCheck %s

// CHECK-LABEL: @subtracted_product
// CHECK-NEXT: %[[NEGATED:.*]] = arith.negf %arg0
// CHECK-NEXT: math.fma %[[NEGATED]], %arg1, %arg2
func.func @subtracted_product(%a: f32, %b: f32, %c: f32) -> f32 {
  %p = arith.mulf %a, %b fastmath<contract> : f32
  %0 = arith.subf %c, %p fastmath<contract> : f32
  return %0 : f32
}

// CHECK-LABEL: @strict
// CHECK-NOT: math.fma
func.func @strict(%a: f32, %b: f32, %c: f32) -> f32 {
  %p = arith.mulf %a, %b : f32
  %0 = arith.addf %c, %p fastmath<contract> : f32
  return %0 : f32
}
