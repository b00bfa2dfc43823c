#include <cstdio>

#include <cubist/collectives.hpp>

int main() { std::printf("%d\n", cubist::collectives::local_rank()); }
