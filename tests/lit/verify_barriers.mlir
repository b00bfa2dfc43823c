// RUN: cubist-opt --verify-barriers --split-input-file --verify-diagnostics %s

func.func @reached_by_all(%m: !cubist.memory<global>, %n: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %cube = cubist.position cube_x : i32
  %trips = cubist.load %m[%cube : i32] if %g : <global>, i32
  %first = arith.cmpi eq, %unit, %n : i32
  scf.for %i = %n to %trips step %n : i32 {
    scf.if %first {
      cubist.barrier plane
    }
    cubist.barrier cube
  }
  %promised = cubist.assume_uniform cube %first : i1
  scf.if %promised {
    cubist.barrier storage
  }
  return
}

// -----

func.func @under_a_divergent_branch(%n: i32, %g: i1) {
  %unit = cubist.position unit : i32
  %first = arith.cmpi eq, %unit, %n : i32
  // expected-note @below {{because this branch depends on the unit's position}}
  scf.if %first {
    scf.if %g {
      // expected-error @below {{sync_cube() is not reached by every unit of the cube}}
      cubist.barrier cube
    }
  }
  return
}

// -----

func.func @in_a_loop_bounded_by_writable_memory(%n: i32, %g: i1) {
  %array = cubist.shared 4 align 16 : <shared>
  %trips = cubist.load %array[%n : i32] if %g : <shared>, i32
  // expected-note @below {{depends on the read of writable memory}}
  scf.for %i = %n to %trips step %n : i32 {
    // expected-error @below {{sync_storage() is not reached}}
    cubist.barrier storage
  }
  return
}

// -----

func.func @a_promise_made_by_part_of_the_cube(%g: i1) {
  %votes = cubist.ballot %g
  %odd = arith.trunci %votes : i64 to i1
  // expected-note @below {{depends on the plane operation}}
  scf.if %odd {
    // expected-error @below {{assume_uniform() is not reached}}
    %0 = cubist.assume_uniform cube %g : i1
  }
  return
}
