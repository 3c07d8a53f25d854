if(LANEFOLD_HAS_CUDA)
  lanefold_add_python_benchmark(bench_compile --nvcc ${CMAKE_CUDA_COMPILER})
endif()
