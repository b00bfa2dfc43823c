#pragma once

/// Marks what libcubist.so exports. Everything else in it, LLVM included, is hidden.
#define CUBIST_API __attribute__((visibility("default")))
