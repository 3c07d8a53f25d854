lanefold_add_test(gpu FOR cuda hip UNITY SOURCES memory.cpp streams.cpp)
lanefold_add_compile_errors(host_only.cu)

if(TARGET CUDA::nvrtc)
  lanefold_add_test(nvrtc FOR host SOURCES nvrtc.cpp LIBRARIES CUDA::nvrtc)
  target_compile_definitions(nvrtc_test PRIVATE LANEFOLD_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/include")
endif()
