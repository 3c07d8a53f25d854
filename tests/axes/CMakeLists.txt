lanefold_add_test(axes UNITY SOURCES axes.cpp segments.cpp shortcuts.cpp)
