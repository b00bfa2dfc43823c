# A user's project, which the tests build against an installed Cubist.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(cubist 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE cubist::cubist)
