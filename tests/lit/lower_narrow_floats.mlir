// RUN: cubist-opt --lower-narrow-floats %s | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=f16 --implicit-check-not=f8E
// RUN: cubist-opt --lower-narrow-floats-for-hopper %s | FileCheck %s --check-prefixes=CHECK,HOPPER

// CHECK-LABEL: @sum(%arg0: vector<2xi16>, %arg1: vector<2xi16>) -> vector<2xi16>
// PLAIN-COUNT-2: cubist.routine "cast"({{.*}}) "BF16" to "F32"
// PLAIN-NEXT: arith.addf {{.*}} : vector<2xf32>
// PLAIN-NEXT: cubist.routine "cast"({{.*}}) "F32" to "BF16"
// HOPPER-NEXT: cubist.routine "add"(%arg0, %arg1) "BF16" to "BF16"
// CHECK-NEXT: return
func.func @sum(%x: vector<2xbf16>, %y: vector<2xbf16>) -> vector<2xbf16> {
  %0 = arith.addf %x, %y : vector<2xbf16>
  return %0 : vector<2xbf16>
}

// An instruction would round once where the language rounds twice.
// CHECK-LABEL: @fused
// CHECK: math.fma {{.*}} : f32
func.func @fused(%x: f16) -> f16 {
  %0 = math.fma %x, %x, %x : f16
  return %0 : f16
}

// CHECK-LABEL: @negation
// CHECK-NEXT: %[[SIGN:.*]] = arith.constant -128 : i8
// CHECK-NEXT: arith.xori %arg0, %[[SIGN]]
func.func @negation(%x: f8E5M2) -> f8E5M2 {
  %0 = arith.negf %x : f8E5M2
  return %0 : f8E5M2
}

// CHECK-LABEL: @moves
// CHECK: arith.constant 15360 : i16
// CHECK: cubist.local 2 of i16
// CHECK: scf.for {{.*}} -> (i16)
// CHECK-NOT: cubist.routine
// CHECK-NOT: arith.bitcast
// CHECK: return
func.func @moves(%i: i32, %g: i1) -> i16 {
  %one = arith.constant 1.0 : f16
  %array = cubist.local 2 of f16 : <local>
  %last = scf.for %k = %i to %i step %i iter_args(%x = %one) -> f16 : i32 {
    %y = cubist.load %array[%k : i32] if %g : <local>, f16
    %z = arith.select %g, %x, %y : f16
    scf.yield %z : f16
  }
  %bits = arith.bitcast %last : f16 to i16
  return %bits : i16
}
