# cmake -DCOMPILER=... -DFLAG=... -DINCLUDE=... -P instructions.cmake
#
# Fails if a function of instructions.cpp lacks an instruction that it names, makes a call, or has
# the scalar arithmetic of a loop over its lanes. The root and the result take a little of that.
set(source ${CMAKE_CURRENT_LIST_DIR}/instructions.cpp)
execute_process(COMMAND ${COMPILER} -std=c++20 -O2 ${FLAG} -fno-stack-protector -I${INCLUDE}
                        -S ${source} -o -
                OUTPUT_VARIABLE assembly COMMAND_ERROR_IS_FATAL ANY)

file(READ ${source} text)
string(REGEX MATCHALL "// has: [^\n]+\n[^(]+" cases "${text}")
if(NOT cases)
  message(FATAL_ERROR "${source} has no cases")
endif()
foreach(case IN LISTS cases)
  string(REGEX MATCH "// has: ([^\n]+)\n.* ([a-z_]+)$" case "${case}")
  set(name ${CMAKE_MATCH_2})
  string(REPLACE " " ";" wanted "${CMAKE_MATCH_1}")
  if(NOT assembly MATCHES "\n${name}:(.*)\\.size\t${name},")
    message(FATAL_ERROR "the assembly has no function ${name}")
  endif()
  set(body "${CMAKE_MATCH_1}")
  foreach(instruction IN LISTS wanted)
    if(NOT body MATCHES "\tv?h?${instruction}\t")
      message(SEND_ERROR "${name} has no ${instruction}:${body}")
    endif()
  endforeach()
  string(REGEX MATCHALL "\tv?(add|mul|min|max|u?comi)s[sd]\t|\tpinsr|\tcmov" scalars "${body}")
  list(LENGTH scalars count)
  if(count GREATER 4 OR body MATCHES "\t(call|j[a-z]+\t)")
    message(SEND_ERROR "${name} works on single lanes, loops or calls:${body}")
  endif()
endforeach()
