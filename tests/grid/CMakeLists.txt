lanefold_add_test(grid FOR host SOURCES narrow_integers.cpp wide_integers.cpp floats.cpp)
