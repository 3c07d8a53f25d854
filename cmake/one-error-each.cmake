# cmake -DCOMPILE=<command> -DSOURCE=<file> -DPATTERN=<regex> -P one-error-each.cmake
#
# PATTERN finds each case of SOURCE: its macro, and the text of its error. With every macro defined,
# the compiler's errors must be those, one for each case.
file(STRINGS ${SOURCE} cases REGEX "${PATTERN}")
list(TRANSFORM cases REPLACE "${PATTERN}" "-D\\1" OUTPUT_VARIABLE definitions)
list(TRANSFORM cases REPLACE "${PATTERN}" "\\2" OUTPUT_VARIABLE texts)
execute_process(COMMAND ${COMPILE} ${definitions} ERROR_VARIABLE output)
string(REGEX REPLACE "[][;]" "," output "${output}")  # They would split a list.
string(REGEX MATCHALL " error: [^\n]*" errors "${output}")

foreach(text IN LISTS texts)
  set(unmatched "no error says: ${text}")
  foreach(error IN LISTS errors)
    string(FIND "${error}" "${text}" at)
    if(NOT at EQUAL -1)
      list(FIND errors "${error}" index)
      list(REMOVE_AT errors ${index})
      set(unmatched "")
      break()
    endif()
  endforeach()
  if(unmatched)
    message(SEND_ERROR "${unmatched}")
  endif()
endforeach()
if(errors OR NOT cases)
  list(JOIN errors "\n" errors)
  message(FATAL_ERROR "no case asks for:\n${errors}")
endif()
