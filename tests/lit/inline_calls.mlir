// RUN: cubist-opt --expand-routines --inline-calls --split-input-file %s | FileCheck %s

// A large routine is emitted once. Its call on a constant is inlined, to be folded.
// CHECK-LABEL: func.func private @tgamma_F32(
// CHECK-LABEL: func.func @large
// CHECK: math.fma
// CHECK-COUNT-2: cubist.call pure @tgamma_F32(
// CHECK-NEXT: return
func.func @large(%x: vector<8xf32>) -> (vector<8xf32>, vector<8xf32>) {
  %half = arith.constant dense<0.5> : vector<8xf32>
  %root = cubist.routine "tgamma"(%half) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  %1 = cubist.routine "tgamma"(%x) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  %2 = cubist.routine "tgamma"(%1) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  return %2, %root : vector<8xf32>, vector<8xf32>
}

// -----

// Of `sin`, only the reduction of huge arguments is.
// CHECK-LABEL: func.func private @sin_F32_cold(
// CHECK-SAME: cubist.cold
// CHECK-LABEL: func.func @rare_path
// CHECK: scf.if
// CHECK-NEXT: cubist.call pure @sin_F32_cold(
// CHECK-NEXT: scf.yield
// CHECK: scf.if
// CHECK-NEXT: cubist.call pure @sin_F32_cold(
func.func @rare_path(%x: vector<8xf32>) -> vector<8xf32> {
  %1 = cubist.routine "sin"(%x) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  %2 = cubist.routine "sin"(%1) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  %3 = cubist.routine "sin"(%2) "F32" to "F32" : (vector<8xf32>) -> vector<8xf32>
  return %3 : vector<8xf32>
}

// -----

// CHECK-NOT: func.func private
// CHECK-LABEL: func.func @few
// CHECK-NOT: cubist.call
func.func @few(%x: f32) -> f32 {
  %1 = cubist.routine "tgamma"(%x) "F32" to "F32" : (f32) -> f32
  %2 = cubist.routine "tgamma"(%1) "F32" to "F32" : (f32) -> f32
  return %2 : f32
}

// -----

// CHECK-NOT: func.func private
// CHECK-LABEL: func.func @small
// CHECK-NOT: cubist.call
func.func @small(%x: vector<64xf32>) -> vector<64xf32> {
  %1 = cubist.routine "exp"(%x) "F32" to "F32" : (vector<64xf32>) -> vector<64xf32>
  %2 = cubist.routine "exp"(%1) "F32" to "F32" : (vector<64xf32>) -> vector<64xf32>
  %3 = cubist.routine "exp"(%2) "F32" to "F32" : (vector<64xf32>) -> vector<64xf32>
  return %3 : vector<64xf32>
}
