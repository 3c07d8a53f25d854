# A user's project, which takes lanefold from its Python package.
cmake_minimum_required(VERSION 3.25)
project(beside_wheel LANGUAGES CXX)

find_package(lanefold 0.2 REQUIRED)
add_executable(on_cpu ../consumer/on_cpu.cpp)
target_link_libraries(on_cpu PRIVATE lanefold::lanefold)
