find_package(benchmark CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# The peers and the ceiling get every advantage; lanefold is built as a user's portable program is.
set(LANEFOLD_PEER_FLAGS -march=native CACHE STRING "The processor that the CPU's peers are built for")
add_library(bench_cpu_peers OBJECT peers.cpp)
target_compile_features(bench_cpu_peers PRIVATE cxx_std_20)
target_compile_options(bench_cpu_peers PRIVATE -O3 ${LANEFOLD_PEER_FLAGS})
target_link_libraries(bench_cpu_peers PUBLIC Eigen3::Eigen OpenMP::OpenMP_CXX)

lanefold_add_program(bench_cpu FOR host SOURCES harness.cpp whole.cpp shapes.cpp
                     LIBRARIES bench_cpu_peers benchmark::benchmark)
target_compile_options(bench_cpu PRIVATE -O2)
target_include_directories(bench_cpu PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
