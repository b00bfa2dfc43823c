// RUN: cubist-opt --widen-small-integers --simplify %s | FileCheck %s --implicit-check-not=": i8" --implicit-check-not=i16

// CHECK-LABEL: @sums_wrap
// CHECK: %[[X:.*]] = arith.andi %arg1, %c255_i32
// CHECK: %[[SUM:.*]] = arith.addi %[[X]], %c200_i32
// CHECK: %[[WRAPPED:.*]] = arith.andi %[[SUM]], %c255_i32
// CHECK: cubist.store %[[WRAPPED]]
func.func @sums_wrap(%out: !cubist.memory<global>, %x: i8, %i: i32, %g: i1) {
  %c = arith.constant -56 : i8
  %sum = arith.addi %x, %c : i8
  %word = arith.extui %sum : i8 to i32
  cubist.store %word, %out[%i : i32] if %g : <global>, i32
  return
}

// CHECK-LABEL: @signs_are_extended
// CHECK: %[[UP:.*]] = arith.shli %{{.*}}, %c16_i32
// CHECK: %[[SIGNED:.*]] = arith.shrsi %[[UP]], %c16_i32
// CHECK: arith.cmpi slt, %[[SIGNED]], %c-3_i32
func.func @signs_are_extended(%out: !cubist.memory<global>, %x: i16, %i: i32) {
  %c = arith.constant -3 : i16
  %less = arith.cmpi slt, %x, %c : i16
  cubist.store %i, %out[%i : i32] if %less : <global>, i32
  return
}

// CHECK-LABEL: @accesses_stay_narrow
// CHECK: %[[BYTE:.*]] = cubist.load {{.*}}, i8
// CHECK: %[[WORD:.*]] = arith.extui %[[BYTE]] : i8 to i32
// CHECK: arith.muli %[[WORD]], %[[WORD]] : i32
// CHECK: %[[LOW:.*]] = arith.trunci {{.*}} to i8
// CHECK: cubist.store %[[LOW]], {{.*}}, i8
func.func @accesses_stay_narrow(%data: !cubist.memory<global>, %i: i32, %g: i1) {
  %x = cubist.load %data[%i : i32] if %g : <global>, i8
  %square = arith.muli %x, %x : i8
  cubist.store %square, %data[%i : i32] if %g : <global>, i8
  return
}
