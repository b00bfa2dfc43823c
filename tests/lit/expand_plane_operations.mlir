// RUN: cubist-opt --expand-plane-operations %s | FileCheck %s

// CHECK-LABEL: @whole_plane
// CHECK-NOT: cubist.ballot
// CHECK-COUNT-2: cubist.shuffle {{.*}} : f32
// CHECK-NOT: cubist.shuffle
func.func @whole_plane(%x: f32) attributes {cubist.plane_size = 4, cubist.units = 8} {
  %sum = cubist.reduce add %x : f32
  return
}

// CHECK-LABEL: @short_plane
// CHECK: cubist.ballot
// CHECK: %[[SOURCE:.*]] = arith.select
// CHECK-COUNT-2: cubist.shuffle %{{.*}} from %[[SOURCE]] : i32
func.func @short_plane(%x: f64, %lane: i32) attributes {cubist.plane_size = 4, cubist.units = 7} {
  %other = cubist.shuffle %x from %lane : f64
  return
}
