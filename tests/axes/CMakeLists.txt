lanefold_add_test(axes SOURCES axes.cpp segments.cpp)
