#pragma once

/// @file
/// The attributes that Cubist's own declarations carry.

/// Marks what libcubist.so exports. Everything else in it, LLVM included, is hidden.
///
/// No enum that such a function takes may be narrower than `int`. g++ leaves the rest of the
/// register as it was, and clang assumes that it has been cleared.
#define CUBIST_API __attribute__((visibility("default")))

/// Marks what each program and plug-in must have its own copy of. g++ otherwise gives an inline
/// variable one copy for the whole process, and its plug-in can never be unloaded.
#define CUBIST_LOCAL __attribute__((visibility("hidden")))

/// Marks what runs only while a kernel is recorded. Compiling it once, and for size, instead of
/// into every use keeps users' builds quick.
#define CUBIST_RECORDING __attribute__((noinline, cold))
