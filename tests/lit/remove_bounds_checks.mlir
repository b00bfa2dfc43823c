// RUN: cubist-opt --simplify --remove-bounds-checks --simplify %s | FileCheck %s
// A kernel without attributes has 256 units.

// CHECK-LABEL: @unit_within_array
// CHECK: cubist.store {{.*}} if %true :
func.func @unit_within_array(%m: !cubist.memory<global>, %i: i32) {
  %c256 = arith.constant 256 : i32
  %unit = cubist.position unit : i32
  %ok = cubist.in_bounds %unit, %c256 : i32, i32
  cubist.store %i, %m[%unit : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @unit_past_array
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @unit_past_array(%m: !cubist.memory<global>, %i: i32) {
  %c255 = arith.constant 255 : i32
  %unit = cubist.position unit : i32
  %ok = cubist.in_bounds %unit, %c255 : i32, i32
  cubist.store %i, %m[%unit : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @masked
// CHECK: cubist.store {{.*}} if %true :
func.func @masked(%m: !cubist.memory<global>, %i: i32) {
  %c15 = arith.constant 15 : i32
  %c16 = arith.constant 16 : i32
  %k = arith.andi %i, %c15 : i32
  %ok = cubist.in_bounds %k, %c16 : i32, i32
  cubist.store %i, %m[%k : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @may_wrap
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @may_wrap(%m: !cubist.memory<global>, %i: i32) {
  %c1 = arith.constant 1 : i32
  %c256 = arith.constant 256 : i32
  %unit = cubist.position unit : i32
  %k = arith.subi %unit, %c1 : i32
  %ok = cubist.in_bounds %k, %c256 : i32, i32
  cubist.store %i, %m[%k : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @narrowed_by_a_guard
// CHECK: cubist.store {{.*}} if %true :
func.func @narrowed_by_a_guard(%m: !cubist.memory<global>, %i: i32) {
  %c128 = arith.constant 128 : i32
  %c256 = arith.constant 256 : i32
  %unit = cubist.position unit : i32
  %k = arith.addi %unit, %c128 : i32
  %c = arith.cmpi ult, %unit, %c128 : i32
  scf.if %c {
    %ok = cubist.in_bounds %k, %c256 : i32, i32
    cubist.store %i, %m[%k : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @narrowed_too_little
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @narrowed_too_little(%m: !cubist.memory<global>, %i: i32) {
  %c128 = arith.constant 128 : i32
  %c256 = arith.constant 256 : i32
  %unit = cubist.position unit : i32
  %k = arith.addi %unit, %c128 : i32
  %c = arith.cmpi ule, %unit, %c128 : i32
  scf.if %c {
    %ok = cubist.in_bounds %k, %c256 : i32, i32
    cubist.store %i, %m[%k : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @after_an_early_return
// CHECK: cubist.store {{.*}} if %true :
func.func @after_an_early_return(%m: !cubist.memory<global>, %i: i32) {
  %n = cubist.length %m : <global> -> i32
  %c = arith.cmpi uge, %i, %n : i32
  scf.if %c {
  } else {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @guard_allows_the_length
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @guard_allows_the_length(%m: !cubist.memory<global>, %i: i32) {
  %n = cubist.length %m : <global> -> i32
  %c = arith.cmpi ule, %i, %n : i32
  scf.if %c {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @guard_on_another_length
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @guard_on_another_length(%m: !cubist.memory<global>, %i: i32, %other: i32) {
  %n = cubist.length %m : <global> -> i32
  %c = arith.cmpi ult, %i, %other : i32
  scf.if %c {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @guard_on_the_shorter_length
// CHECK: cubist.store {{.*}} if %true :
func.func @guard_on_the_shorter_length(%m: !cubist.memory<global>, %i: i32, %other: i32) {
  %n = cubist.length %m : <global> -> i32
  %least = arith.minui %n, %other : i32
  %c = arith.cmpi ult, %i, %least : i32
  scf.if %c {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @signed_guard_allows_negatives
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @signed_guard_allows_negatives(%m: !cubist.memory<global>, %i: i32) {
  %n = cubist.length %m : <global> -> i32
  %c = arith.cmpi slt, %i, %n : i32
  scf.if %c {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @signed_guard_on_both_sides
// CHECK: cubist.store {{.*}} if %true :
func.func @signed_guard_on_both_sides(%m: !cubist.memory<global>, %i: i32) {
  %c0 = arith.constant 0 : i32
  %n = cubist.length %m : <global> -> i32
  %low = arith.cmpi sge, %i, %c0 : i32
  %high = arith.cmpi slt, %i, %n : i32
  %both = arith.andi %low, %high : i1
  scf.if %both {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @either_of_two_guards
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @either_of_two_guards(%m: !cubist.memory<global>, %i: i32, %other: i1) {
  %n = cubist.length %m : <global> -> i32
  %high = arith.cmpi ult, %i, %n : i32
  %either = arith.ori %high, %other : i1
  scf.if %either {
    %ok = cubist.in_bounds %i, %n : i32, i32
    cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @past_the_guarded_block
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @past_the_guarded_block(%m: !cubist.memory<global>, %i: i32) {
  %n = cubist.length %m : <global> -> i32
  %c = arith.cmpi ult, %i, %n : i32
  scf.if %c {
    cubist.barrier plane
  }
  %ok = cubist.in_bounds %i, %n : i32, i32
  cubist.store %i, %m[%i : i32] if %ok : <global>, i32
  return
}

// CHECK-LABEL: @counted_loop
// CHECK: cubist.store {{.*}} if %true :
func.func @counted_loop(%m: !cubist.memory<global>, %i: i32) {
  %c1 = arith.constant 1 : i32
  %n = cubist.length %m : <global> -> i32
  scf.for unsigned %k = %i to %n step %c1 : i32 {
    %ok = cubist.in_bounds %k, %n : i32, i32
    cubist.store %i, %m[%k : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @one_past_the_counter
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @one_past_the_counter(%m: !cubist.memory<global>, %i: i32) {
  %c1 = arith.constant 1 : i32
  %n = cubist.length %m : <global> -> i32
  scf.for unsigned %k = %i to %n step %c1 : i32 {
    %next = arith.addi %k, %c1 : i32
    %ok = cubist.in_bounds %next, %n : i32, i32
    cubist.store %i, %m[%next : i32] if %ok : <global>, i32
  }
  return
}

// CHECK-LABEL: @while_loop
// CHECK: cubist.store {{.*}} if %true :
func.func @while_loop(%m: !cubist.memory<global>, %i: i32) {
  %n = cubist.length %m : <global> -> i32
  %end = scf.while (%k = %i) : (i32) -> i32 {
    %c = arith.cmpi ult, %k, %n : i32
    scf.condition(%c) %k : i32
  } do {
  ^body(%k: i32):
    %ok = cubist.in_bounds %k, %n : i32, i32
    cubist.store %i, %m[%k : i32] if %ok : <global>, i32
    %next = arith.addi %k, %i : i32
    scf.yield %next : i32
  }
  return
}

// CHECK-LABEL: @high_words
// CHECK: %{{.*}}, %[[HIGH:.*]] = arith.mului_extended %arg1
// CHECK: cubist.store %c0_i32
// CHECK: cubist.store %[[HIGH]]
func.func @high_words(%m: !cubist.memory<global>, %i: i32) {
  %true = arith.constant true
  %c1000 = arith.constant 1000 : i32
  %unit = cubist.position unit : i32
  %a, %fits = arith.mului_extended %unit, %c1000 : i32
  %b, %may_not = arith.mului_extended %i, %c1000 : i32
  cubist.store %fits, %m[%a : i32] if %true : <global>, i32
  cubist.store %may_not, %m[%b : i32] if %true : <global>, i32
  return
}

// CHECK-LABEL: @offsets_that_take_turns
// CHECK: cubist.store {{.*}} if %true :
// CHECK: cubist.store {{.*}} if %{{[0-9]+}} :
func.func @offsets_that_take_turns(%m: !cubist.memory<global>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %c65 = arith.constant 65 : i32
  %0:3 = scf.for %k = %c0 to %n step %c1 iter_args(%now = %c0, %next = %c64, %grows = %c0) -> (i32, i32, i32) : i32 {
    %ok = cubist.in_bounds %now, %c65 : i32, i32
    cubist.store %k, %m[%now : i32] if %ok : <global>, i32
    %perhaps = cubist.in_bounds %grows, %c65 : i32, i32
    cubist.store %k, %m[%grows : i32] if %perhaps : <global>, i32
    %more = arith.addi %grows, %c1 : i32
    scf.yield %next, %now, %more : i32, i32, i32
  }
  return
}
