# bits.hpp is part of tests/grid.
lanefold_add_program(released_spellings SOURCES spellings.cpp
                     LIBRARIES lanefold::sim $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX> FOR host cuda)
target_compile_options(released_spellings PRIVATE -O0)
add_test(NAME released.spellings COMMAND released_spellings)

add_test(NAME released.spellings_are_unedited
         COMMAND ${CMAKE_COMMAND} -E sha256sum ${CMAKE_CURRENT_SOURCE_DIR}/spellings.cpp)
set_tests_properties(released.spellings_are_unedited PROPERTIES PASS_REGULAR_EXPRESSION
                     ^a37d7846537f810c008319d2d2f1fd6e1fad31295cecd20beba5c081ca115396)
