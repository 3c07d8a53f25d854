# Each release has a program in its spellings. bits.hpp is part of tests/grid.
function(add_released_program name checksum)
  lanefold_add_program(released_${name} SOURCES ${name}.cpp FOR ${ARGN}
                       LIBRARIES lanefold::sim $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
  target_compile_options(released_${name} PRIVATE -O0)
  add_test(NAME released.${name} COMMAND released_${name})
  add_test(NAME released.${name}_unedited
           COMMAND ${CMAKE_COMMAND} -E sha256sum ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  set_tests_properties(released.${name}_unedited PROPERTIES PASS_REGULAR_EXPRESSION ^${checksum})
endfunction()

add_released_program(spellings a37d7846537f810c008319d2d2f1fd6e1fad31295cecd20beba5c081ca115396 host cuda)
add_released_program(second_release e629b14f138b3ebb3074f050766e7e79ae8c553658cc08c469bee85fed736039 host)
