# cmake -DMPIRUN=... -DPROGRAM=... -P same_output.cmake
#
# Fails unless the program succeeds, and prints the same on any number of ranks.
foreach(ranks IN ITEMS 1 2 3 4 8)
  execute_process(COMMAND ${MPIRUN} ${ranks} ${PROGRAM} OUTPUT_VARIABLE output_${ranks}
                  COMMAND_ERROR_IS_FATAL ANY)
  if(output_1 STREQUAL "" OR NOT output_${ranks} STREQUAL output_1)
    message(FATAL_ERROR "1 rank gave:\n${output_1}\n${ranks} gave:\n${output_${ranks}}")
  endif()
endforeach()
