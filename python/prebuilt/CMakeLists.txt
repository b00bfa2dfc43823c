# Lets the wheel take its binaries from a finished build, instead of compiling them again.
cmake_minimum_required(VERSION 3.25)
project(cubist_prebuilt NONE)
install(SCRIPT ${CUBIST_BUILD}/python/cmake_install.cmake COMPONENT python)
