set(LANEFOLD_CCCL_INCLUDE "" CACHE PATH "The headers of another CCCL than the toolkit's, as the peer")
lanefold_add_program(bench_gpu FOR cuda WITHOUT_A_GPU TARGETS targets
                     SOURCES axes.cu groups.cu harness.cu layers.cu main.cu report.cu scans.cu
                             segments.cu sizes.cu statistics.cu sweep.cu two_arrays.cu types.cu
                             whole.cu)
if(targets AND LANEFOLD_CCCL_INCLUDE)
  target_include_directories(${targets} BEFORE PRIVATE ${LANEFOLD_CCCL_INCLUDE})
endif()
