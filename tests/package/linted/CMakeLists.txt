# A user's project with the lint of kernels.
cmake_minimum_required(VERSION 3.25)
project(linted LANGUAGES CXX)

find_package(cubist 0.2 REQUIRED)
add_library(clean_kernel OBJECT ../kernel.cpp)
add_library(breaches OBJECT breaches.cpp)
target_compile_definitions(breaches PRIVATE "LIMIT=(1 + 2)")
foreach(target clean_kernel breaches)
  target_link_libraries(${target} PRIVATE cubist::cubist)
  cubist_lint_kernels(${target})
endforeach()
