lanefold_add_test(grid FOR host SOURCES narrow_integers.cpp wide_integers.cpp floats.cpp)
# Far quicker to compile. Contraction, which needs -O2, is tested on the floats.
set_source_files_properties(narrow_integers.cpp wide_integers.cpp PROPERTIES COMPILE_OPTIONS -O1)
