add_test(NAME package.snippets_are_compiled
         COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/snippets.cmake)

# A user's program cannot link a sanitized library.
if(LANEFOLD_SANITIZER OR NOT LANEFOLD_ALL_TESTS)
  return()
endif()

foreach(way IN ITEMS installed fetched)
  add_test(NAME package.${way}
           COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DSOURCE=${PROJECT_SOURCE_DIR}
                   -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${way}
                   -DCXX=${CMAKE_CXX_COMPILER}
                   -DCUDA=$<$<BOOL:${LANEFOLD_HAS_CUDA}>:${CMAKE_CUDA_COMPILER}>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
  # They are the longest, so they start first.
  set_tests_properties(package.${way} PROPERTIES COST 100
                       ENVIRONMENT CMAKE_GENERATOR=${CMAKE_GENERATOR})
endforeach()

add_test(NAME package.commands
         COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DCXX=${CMAKE_CXX_COMPILER}
                 -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/commands
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/commands.cmake)
set_tests_properties(package.commands PROPERTIES COST 100)
