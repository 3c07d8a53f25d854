if(LANEFOLD_SANITIZER STREQUAL thread)
  # The pool itself, and each way in which a call shares its work.
  lanefold_add_test(races FOR host SOURCES reports.cpp ../cpu/threads.cpp ../cpu/portable.cpp)
  target_include_directories(races_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
elseif(LANEFOLD_SANITIZER)
  lanefold_add_test(sanitizer FOR host SOURCES reports.cpp)
endif()
