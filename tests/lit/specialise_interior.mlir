// RUN: cubist-opt --split-at-barriers --specialise-interior --prefetch-ahead %s | FileCheck %s

// CHECK-LABEL: @the_edge_test_and_the_bounds_check_go
// CHECK: scf.if
// CHECK-NEXT: cubist.each_plane
// CHECK-NOT: arith.cmpi
// CHECK: cubist.prefetch %arg0[
// CHECK-NEXT: cubist.store {{.*}} if %true
// CHECK: else
// CHECK-NEXT: cubist.each_plane
// CHECK: scf.if
// CHECK-NOT: cubist.prefetch
// CHECK: cubist.rare
func.func @the_edge_test_and_the_bounds_check_go(%out: !cubist.memory<global>, %n: i32) {
  %units = arith.constant 256 : i32
  %length = cubist.length %out : <global> -> i32
  %cube = cubist.position cube_x : i32
  %first = arith.muli %cube, %units : i32
  %unit = cubist.position unit : i32
  %i = arith.addi %first, %unit : i32
  %inside = arith.cmpi ult, %i, %n : i32
  scf.if %inside {
    %g = arith.cmpi ult, %i, %length : i32
    cubist.store %i, %out[%i : i32] if %g : <global>, i32
  }
  return
}

// The branch splits every cube alike, and the check inside it would fail for the other units.
// CHECK-LABEL: @no_cube_is_interior
// CHECK-NOT: cubist.rare
func.func @no_cube_is_interior(%out: !cubist.memory<global>, %n: i32) {
  %length = cubist.length %out : <global> -> i32
  %unit = cubist.position unit : i32
  %inside = arith.cmpi ult, %unit, %n : i32
  scf.if %inside {
    %g = arith.cmpi ult, %unit, %length : i32
    cubist.store %unit, %out[%unit : i32] if %g : <global>, i32
  }
  return
}
