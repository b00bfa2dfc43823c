// RUN: cubist-opt --explain-uniformity %s | FileCheck %s
// RUN: cubist-opt --mark-uniform %s | FileCheck %s --check-prefix=MARK --implicit-check-not=cubist.strict

// CHECK-LABEL: @sources
// CHECK: position unit : i32
// CHECK: position cube_x {cubist.strict = "cube", cubist.uniform = "cube"}
// CHECK: position count_x {cubist.strict = "device", cubist.uniform = "device"}
// CHECK: arith.addi {{.*}} cubist.uniform = "cube"}
// CHECK: arith.addi %{{.*}}, %{{[0-9]+}} : i32
// CHECK: arith.divui {{.*}} cubist.uniform = "warpgroup"}
// CHECK: arith.divui %{{.*}}, %c48_i32 : i32
// CHECK: cubist.reduce {{.*}} cubist.uniform = "plane"}
// CHECK: cubist.scan add %arg0 : i32
// CHECK: cubist.assume_uniform {{.*}} cubist.uniform = "cube"}
// MARK: position cube_x {cubist.uniform = "cube"}
func.func @sources(%scalar: i32) {
  %c48 = arith.constant 48 : i32
  %c128 = arith.constant 128 : i32
  %unit = cubist.position unit : i32
  %cube = cubist.position cube_x : i32
  %count = cubist.position count_x : i32
  %0 = arith.addi %cube, %scalar : i32
  %1 = arith.addi %cube, %unit : i32
  %2 = arith.divui %unit, %c128 : i32
  %3 = arith.divui %unit, %c48 : i32
  %4 = cubist.reduce add %unit : i32
  %5 = cubist.scan add %scalar : i32
  %6 = cubist.assume_uniform cube %unit : i32
  return
}

// CHECK-LABEL: @loads
// CHECK: cubist.load %arg0{{.*}} cubist.uniform = "device"}
// CHECK: cubist.load %arg1{{.*}} cubist.uniform = "plane"}
// CHECK: cubist.load %arg2{{.*}} cubist.uniform = "plane"}
// CHECK: cubist.load {{.*}} if %arg4 : <local>
// CHECK: cubist.atomic {{.*}} relaxed device : <global>
func.func @loads(%read: !cubist.memory<global>, %written: !cubist.memory<global> {cubist.alias_group = 1},
                 %overlapping: !cubist.memory<global> {cubist.alias_group = 1}, %i: i32, %g: i1) {
  %own = cubist.local 4 of i32 : <local>
  %0 = cubist.load %read[%i : i32] if %g : <global>, i32
  %1 = cubist.load %written[%i : i32] if %g : <global>, i32
  %2 = cubist.load %overlapping[%i : i32] if %g : <global>, i32
  %3 = cubist.load %own[%i : i32] if %g : <local>, i32
  %4 = cubist.atomic add %i, %written[%i : i32] if %g relaxed device : <global>, i32
  return
}

// Inside a divergent branch a value can be dynamically uniform, but not strictly; what comes out
// is neither.
// CHECK-LABEL: @branches
// CHECK: arith.muli {{.*}} {cubist.strict = "none", cubist.uniform = "device"}
// CHECK: } {cubist.entered = "none"}
// CHECK: arith.addi {{.*}} {cubist.strict = "cube", cubist.uniform = "device"}
// CHECK: } {cubist.entered = "cube", cubist.strict = "cube", cubist.uniform = "cube"}
func.func @branches(%a: i32) {
  %unit = cubist.position unit : i32
  %cube = cubist.position cube_x : i32
  %divergent = arith.cmpi eq, %unit, %a : i32
  %0 = scf.if %divergent -> i32 {
    %square = arith.muli %a, %a : i32
    scf.yield %square : i32
  } else {
    scf.yield %a : i32
  }
  %by_cube = arith.cmpi eq, %cube, %a : i32
  %1 = scf.if %by_cube -> i32 {
    %double = arith.addi %a, %a : i32
    scf.yield %double : i32
  } else {
    scf.yield %a : i32
  }
  return
}

// The units that are still in a loop agree on its counter, but they leave at different trips.
// CHECK-LABEL: @divergent_exits
// CHECK: arith.addi {{.*}} {cubist.strict = "none", cubist.uniform = "device"}
// CHECK: } {cubist.entered = "none"}
// CHECK: arith.muli {{.*}} {cubist.strict = "none", cubist.uniform = "device"}
// CHECK: } attributes {cubist.entered = "none"}
func.func @divergent_exits(%a: i32) {
  %unit = cubist.position unit : i32
  %0 = scf.for %i = %a to %unit step %a iter_args(%sum = %a) -> i32 : i32 {
    %next = arith.addi %sum, %i : i32
    scf.yield %next : i32
  }
  %1 = scf.while (%x = %a) : (i32) -> i32 {
    %goes_on = arith.cmpi ult, %x, %unit : i32
    scf.condition(%goes_on) %x : i32
  } do {
  ^body(%x: i32):
    %next = arith.muli %x, %x : i32
    scf.yield %next : i32
  }
  return
}

// CHECK-LABEL: @weakened_by_a_later_trip
// CHECK: arith.muli %{{[a-z0-9]+}}, %{{[a-z0-9]+}} : i32
// CHECK: } {cubist.entered = "device"}
func.func @weakened_by_a_later_trip(%a: i32, %n: i32) {
  %unit = cubist.position unit : i32
  %0 = scf.for %i = %a to %n step %a iter_args(%x = %a) -> i32 : i32 {
    %square = arith.muli %x, %x : i32
    scf.yield %unit : i32
  }
  return
}

// CHECK-LABEL: @an_arm_that_never_runs_does_not_count
// CHECK: } {{.*}}cubist.uniform = "device"}
func.func @an_arm_that_never_runs_does_not_count(%a: i32) {
  %true = arith.constant true
  %unit = cubist.position unit : i32
  %0 = scf.if %true -> i32 {
    scf.yield %a : i32
  } else {
    scf.yield %unit : i32
  }
  return
}

// CHECK-LABEL: @warpgroups
// CHECK: arith.divui {{.*}}cubist.uniform = "plane"
// CHECK-NEXT: arith.divui {{.*}}cubist.uniform = "warpgroup"
// CHECK-NEXT: arith.divui {{.*}}cubist.uniform = "warpgroup"
// CHECK-NEXT: arith.cmpi ult, {{.*}}cubist.uniform = "warpgroup"
// CHECK-NEXT: arith.cmpi ule, %{{[a-z0-9_]+}}, %{{[a-z0-9_]+}} : i32
// CHECK-NEXT: arith.cmpi ult, {{.*}}cubist.uniform = "plane"
func.func @warpgroups() {
  %c4 = arith.constant 4 : i32
  %c32 = arith.constant 32 : i32
  %c128 = arith.constant 128 : i32
  %unit = cubist.position unit : i32
  %plane = arith.divui %unit, %c32 : i32
  %group = arith.divui %unit, %c128 : i32
  %same = arith.divui %plane, %c4 : i32
  %first = arith.cmpi ult, %unit, %c128 : i32
  %one_more = arith.cmpi ule, %unit, %c128 : i32
  %first_plane = arith.cmpi ult, %unit, %c32 : i32
  return
}
