#pragma once

/// Marks what libcubist.so exports. Everything else in it, LLVM included, is hidden.
#define CUBIST_API __attribute__((visibility("default")))

/// Marks what runs only while a kernel is recorded. Compiling it once, and for size, instead of
/// into every use keeps users' builds quick.
#define CUBIST_RECORDING __attribute__((noinline, cold))
