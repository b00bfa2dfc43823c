// RUN: cubist-opt --type-memory --simplify %s | FileCheck %s

// CHECK-LABEL: @whole_vectors
// CHECK-SAME: %[[I:[a-z0-9]+]]: i32, %{{.*}}: i1, %[[OFFSET:[a-z0-9]+]]: i32)
// CHECK: %[[FIRST:.*]] = arith.shrui %[[OFFSET]], %c4_i32
// CHECK: %[[AT:.*]] = arith.addi %[[I]], %[[FIRST]]
// CHECK: cubist.load %arg0[%[[AT]] : i32] if %{{.*}} : <global>, vector<4xf32>
func.func @whole_vectors(%a: !cubist.memory<global>, %i: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, vector<4xf32>
  %w = arith.negf %v : vector<4xf32>
  cubist.store %w, %a[%i : i32] if %g : <global>, vector<4xf32>
  return
}

// CHECK-LABEL: @four_bytes_move_as_a_word
// CHECK: %[[WORD:.*]] = cubist.load %arg0{{.*}} : <global>, i32
// CHECK-NOT: repack
// CHECK: cubist.store %[[WORD]], %arg1{{.*}} : <global>, i32
func.func @four_bytes_move_as_a_word(%a: !cubist.memory<global>, %b: !cubist.memory<global>, %i: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, vector<4xi8>
  cubist.store %v, %b[%i : i32] if %g : <global>, vector<4xi8>
  return
}

// CHECK-LABEL: @a_byte_leaves_its_neighbours
// CHECK: cubist.atomic load
// CHECK: cubist.atomic bit_and
// CHECK: cubist.atomic bit_or
// CHECK-NOT: cubist.store
func.func @a_byte_leaves_its_neighbours(%a: !cubist.memory<global>, %i: i32, %j: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, i8
  cubist.store %v, %a[%j : i32] if %g : <global>, i8
  return
}

// CHECK-LABEL: @misaligned
// CHECK-COUNT-2: cubist.store {{.*}} : <global>, f32
func.func @misaligned(%a: !cubist.memory<global> {cubist.alignment = 4}, %v: vector<2xf32>, %i: i32, %g: i1) {
  cubist.store %v, %a[%i : i32] if %g : <global>, vector<2xf32>
  return
}

// CHECK-LABEL: @one_alias_group
// CHECK: cubist.load %arg0{{.*}} : <global>, i32
// CHECK: cubist.store %{{.*}}, %arg0{{.*}} : <global>, i32
func.func @one_alias_group(%a: !cubist.memory<global>, %b: !cubist.memory<global> {cubist.alias_group = 0}, %i: i32, %g: i1) {
  %v = cubist.load %a[%i : i32] if %g : <global>, f32
  %w = arith.bitcast %v : f32 to i32
  cubist.store %w, %b[%i : i32] if %g : <global>, i32
  return
}

// CHECK-LABEL: @overlapping_arrays
// CHECK: %[[BOTH:.*]] = cubist.shared 80 align 16 at 0
// CHECK-NOT: cubist.shared
// CHECK: cubist.store %{{.*}}, %[[BOTH]][%arg0 : i32]
// CHECK: %[[AT:.*]] = arith.addi %arg0, %c4_i32
// CHECK: cubist.store %{{.*}}, %[[BOTH]][%[[AT]] : i32]
func.func @overlapping_arrays(%i: i32, %g: i1) {
  %a = cubist.shared 32 align 16 at 0 : <shared>
  %b = cubist.shared 64 align 16 at 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.barrier cube
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}
