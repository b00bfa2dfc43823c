// RUN: cubist-opt --round-by-adding --simplify %s | FileCheck %s

// CHECK-LABEL: @only_narrow_results
// CHECK: %[[SUM:.*]] = arith.addf
// CHECK: %[[BITS:.*]] = arith.bitcast %[[SUM]]
// CHECK: arith.trunci %[[BITS]] : i32 to i8
// CHECK: cubist.routine "cast"({{.*}}) "F32" to "I32"
func.func @only_narrow_results(%out: !cubist.memory<global>, %x: f32, %i: i32, %g: i1) {
  %whole = math.roundeven %x : f32
  %byte = cubist.routine "cast"(%whole) "F32" to "U8" : (f32) -> i8
  %word = cubist.routine "cast"(%whole) "F32" to "I32" : (f32) -> i32
  cubist.store %byte, %out[%word : i32] if %g : <global>, i8
  return
}
