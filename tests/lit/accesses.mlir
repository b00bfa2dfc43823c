// RUN: cubist-opt --simplify --version-loops --merge-bounds-checks --widen-accesses --simplify %s | FileCheck %s

!buffer = !cubist.memory<global>

// CHECK-LABEL: @neighbours
// CHECK: %[[FITS:.*]] = arith.cmpi ult
// CHECK: scf.if %[[FITS]]
// CHECK: cubist.load {{.*}} if %true : <global>, vector<2xf32>
// CHECK: } else {
// CHECK-COUNT-2: cubist.load {{.*}} if %{{[0-9]+}} : <global>, f32
func.func @neighbours(%m: !buffer {cubist.alignment = 16}, %i: i32, %n: i32) -> (f32, f32) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %first = arith.muli %i, %c2 : i32
  %second = arith.addi %first, %c1 : i32
  %ok1 = cubist.in_bounds %second, %n : i32, i32
  %y = cubist.load %m[%second : i32] if %ok1 : <global>, f32
  %ok0 = cubist.in_bounds %first, %n : i32, i32
  %x = cubist.load %m[%first : i32] if %ok0 : <global>, f32
  return %x, %y : f32, f32
}

// CHECK-LABEL: @not_known_to_be_aligned
// CHECK-NOT: vector
func.func @not_known_to_be_aligned(%m: !buffer {cubist.alignment = 16}, %i: i32) -> (f32, f32) {
  %true = arith.constant true
  %c1 = arith.constant 1 : i32
  %next = arith.addi %i, %c1 : i32
  %x = cubist.load %m[%i : i32] if %true : <global>, f32
  %y = cubist.load %m[%next : i32] if %true : <global>, f32
  return %x, %y : f32, f32
}

// CHECK-LABEL: @a_store_between
// CHECK-NOT: vector
func.func @a_store_between(%m: !buffer {cubist.alignment = 16}, %j: i32) -> f32 {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %x = cubist.load %m[%c0 : i32] if %true : <global>, f32
  cubist.store %x, %m[%j : i32] if %true : <global>, f32
  %y = cubist.load %m[%c1 : i32] if %true : <global>, f32
  return %y : f32
}

// CHECK-LABEL: @members_of_a_struct
// CHECK: scf.if %arg2
// CHECK: cubist.store {{.*}} : <global>, vector<2xi32>
// CHECK-NOT: cubist.store
func.func @members_of_a_struct(%m: !buffer {cubist.alignment = 16}, %i: i32, %ok: i1, %x: f32) {
  %c1 = arith.constant 1 : i32
  %c6 = arith.constant 6 : i32
  %first = arith.muli %i, %c6 : i32
  %second = arith.addi %first, %c1 : i32
  cubist.store %x, %m[%first : i32] if %ok : <global>, f32
  cubist.store %i, %m[%second : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @counted_loop
// CHECK: scf.if
// CHECK: scf.for
// CHECK: cubist.store {{.*}} if %true :
// CHECK: } else {
// CHECK: scf.for
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @counted_loop(%m: !buffer, %start: i32, %end: i32, %n: i32) {
  %c1 = arith.constant 1 : i32
  scf.for %k = %start to %end step %c1 : i32 {
    %ok = cubist.in_bounds %k, %n : i32, i32
    cubist.store %k, %m[%k : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @loop_with_a_barrier
// CHECK-NOT: scf.if
func.func @loop_with_a_barrier(%m: !buffer, %start: i32, %end: i32, %n: i32) {
  %c1 = arith.constant 1 : i32
  scf.for %k = %start to %end step %c1 : i32 {
    %ok = cubist.in_bounds %k, %n : i32, i32
    cubist.store %k, %m[%k : i32] if %ok : <global>, i32
    cubist.barrier cube
  }
  return
}
