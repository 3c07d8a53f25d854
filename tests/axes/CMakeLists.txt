lanefold_add_test(axes UNITY BRIEF_HIP SOURCES axes.cpp segments.cpp)
