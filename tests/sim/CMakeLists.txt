lanefold_add_test(sim UNITY FOR host SOURCES faults.cpp running.cpp)
