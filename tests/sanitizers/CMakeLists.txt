if(LANEFOLD_SANITIZER)
  lanefold_add_test(sanitizer FOR host SOURCES reports.cpp)
endif()
