#include <cstdio>

#include "kernel.hpp"

int main() { std::printf("%g\n", scaled_sum(2)); }
