// RUN: cubist-opt --place-arrays --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @separated_by_a_barrier
// CHECK-SAME: cubist.shared_bytes = 100 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 0
func.func @separated_by_a_barrier(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.barrier cube
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}

// CHECK-LABEL: @not_separated
// CHECK-SAME: cubist.shared_bytes = 152 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 112
func.func @not_separated(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  cubist.barrier cube
  return
}

// CHECK-LABEL: @used_again
// CHECK-SAME: cubist.shared_bytes = 152 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 112
func.func @used_again(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.barrier cube
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  cubist.barrier cube
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  return
}

// CHECK-LABEL: @a_plane_barrier_is_not_enough
// CHECK-SAME: cubist.shared_bytes = 152 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 112
func.func @a_plane_barrier_is_not_enough(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.barrier plane
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}

// CHECK-LABEL: @the_barrier_may_be_skipped
// CHECK-SAME: cubist.shared_bytes = 152 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 112
func.func @the_barrier_may_be_skipped(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  scf.if %g {
    cubist.barrier cube
  }
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}

// CHECK-LABEL: @skipped_only_with_the_array
// CHECK-SAME: cubist.shared_bytes = 100 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 0
func.func @skipped_only_with_the_array(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  scf.if %g {
    cubist.store %i, %a[%i : i32] if %g : <shared>, i32
    cubist.barrier cube
  }
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}

// CHECK-LABEL: @the_next_trip_uses_it_again
// CHECK-SAME: cubist.shared_bytes = 152 :
// CHECK: cubist.shared 100 align 16 at 0
// CHECK: cubist.shared 40 align 16 at 112
func.func @the_next_trip_uses_it_again(%i: i32, %g: i1) {
  %a = cubist.shared 100 align 16 : <shared>
  %b = cubist.shared 40 align 16 : <shared>
  scf.for %k = %i to %i step %i : i32 {
    cubist.store %i, %a[%i : i32] if %g : <shared>, i32
    cubist.barrier cube
    cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  }
  return
}

// -----

func.func @too_much(%i: i32, %g: i1) {
  // expected-error @below {{needs 50000 bytes of shared memory, and the device has 49152}}
  %b = cubist.shared 10000 align 16 : <shared>
  %a = cubist.shared 40000 align 16 : <shared>
  cubist.store %i, %a[%i : i32] if %g : <shared>, i32
  cubist.store %i, %b[%i : i32] if %g : <shared>, i32
  return
}
