// RUN: cubist-opt --split-vectors --simplify %s | FileCheck %s --implicit-check-not='vector<8x' --implicit-check-not='vector<16x'

// CHECK-LABEL: @carried
// CHECK-COUNT-2: cubist.load {{.*}} vector<4xf32>
// CHECK: scf.for {{.*}} -> (vector<4xf32>, vector<4xf32>)
// CHECK-COUNT-2: arith.mulf
// CHECK-COUNT-2: cubist.store
func.func @carried(%a: !cubist.memory<global>, %i: i32, %n: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, vector<8xf32>
  %one = arith.constant 1 : i32
  %r = scf.for %k = %i to %n step %one iter_args(%x = %v) -> vector<8xf32> : i32 {
    %y = arith.mulf %x, %v : vector<8xf32>
    scf.yield %y : vector<8xf32>
  }
  cubist.store %r, %a[%i : i32] if %g : <global>, vector<8xf32>
  return
}

// CHECK-LABEL: @bytes_move_as_words
// CHECK: cubist.load {{.*}} vector<4xi32>
// CHECK-NOT: cubist.load
// CHECK: cubist.store {{.*}} vector<4xi32>
// CHECK-NEXT: return
func.func @bytes_move_as_words(%a: !cubist.memory<global>, %i: i32, %j: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, vector<16xi8>
  cubist.store %v, %a[%j : i32] if %g : <global>, vector<16xi8>
  return
}

// CHECK-LABEL: @unless_unaligned
// CHECK-COUNT-2: cubist.load {{.*}} vector<4xi8>
func.func @unless_unaligned(%a: !cubist.memory<global> {cubist.alignment = 1}, %i: i32, %g: i1) -> i8 {
  %v = cubist.load %a[%i : i32] if %g : <global>, vector<8xi8>
  %x = cubist.extract %v[%i : i32] : vector<8xi8>
  return %x : i8
}
