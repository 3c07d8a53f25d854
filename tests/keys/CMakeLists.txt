lanefold_add_test(keys UNITY SOURCES any_layout.cpp hard_cases.cpp)
