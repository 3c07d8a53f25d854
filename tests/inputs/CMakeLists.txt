lanefold_add_test(inputs UNITY SOURCES pairs.cpp one_array.cpp)
