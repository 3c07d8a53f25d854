lanefold_add_test(sim UNITY FOR host SOURCES faults.cpp running.cpp)
lanefold_add_test(sim_portable FOR cuda hip SOURCES gpu_compilers.cpp LIBRARIES lanefold::sim)
