#pragma once

/// Marks what libcubist.so exports. Everything else in it, LLVM included, is hidden.
///
/// No enum that such a function takes may be narrower than `int`. g++ leaves the rest of the
/// register as it was, and clang assumes that it has been cleared.
#define CUBIST_API __attribute__((visibility("default")))

/// Marks what runs only while a kernel is recorded. Compiling it once, and for size, instead of
/// into every use keeps users' builds quick.
#define CUBIST_RECORDING __attribute__((noinline, cold))
