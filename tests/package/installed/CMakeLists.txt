# A user's project, which the tests build against an installed Cubist.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(cubist 0.1 REQUIRED COMPONENTS ${COMPONENTS})
add_library(kernel SHARED ../kernel.cpp)
target_link_libraries(kernel PRIVATE cubist::cubist)
add_executable(user ../main.cpp)
target_link_libraries(user PRIVATE kernel)

if(TARGET cubist::collectives)
  add_executable(rank ../rank.cpp)
  target_link_libraries(rank PRIVATE cubist::collectives)
endif()
