lanefold_add_test(gpu FOR cuda hip UNITY SOURCES memory.cpp streams.cpp)
if(LANEFOLD_ALL_TESTS)
  lanefold_add_compile_errors(host_only.cu)
endif()

# Where there is no GPU, this is all that its compilers build.
lanefold_add_test(without_a_gpu FOR cuda hip UNITY WITHOUT_A_GPU LIBRARIES lanefold::sim
                  SOURCES every_kernel.cpp host_code.cpp mock_runtime.cpp)
if(LANEFOLD_HAS_CUDA)
  target_sources(without_a_gpu_test_cuda PRIVATE ../failures/allocation.cpp)
  foreach(call IN ITEMS DeviceGetAttribute GetDevice HostAlloc FreeHost LaunchKernel
                        PointerGetAttributes StreamIsCapturing StreamSynchronize)
    target_link_options(without_a_gpu_test_cuda PRIVATE LINKER:--wrap=cuda${call})
  endforeach()
endif()

if(TARGET CUDA::nvrtc)
  lanefold_add_test(nvrtc FOR host SOURCES nvrtc.cpp LIBRARIES CUDA::nvrtc)
  target_compile_definitions(nvrtc_test PRIVATE LANEFOLD_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/include")
endif()
