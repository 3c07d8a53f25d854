lanefold_add_test(scans UNITY SOURCES any_layout.cpp hard_cases.cpp)
