# cmake -DSOURCE=<the project> -P snippets.cmake
#
# Fails unless each C++ block of the README and of docs/ stands in an example, apart from its
# indentation.
function(read_all variable)
  set(all "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND all "\n${text}")
  endforeach()
  string(REGEX REPLACE "\n +" "\n" all "${all}")
  string(REGEX REPLACE "[][;]" "_" all "${all}")  # They would split a list.
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources ${SOURCE}/examples/*.cpp ${SOURCE}/examples/*.hpp ${SOURCE}/examples/*.cu)
file(GLOB pages ${SOURCE}/README.md ${SOURCE}/docs/*.md)
read_all(compiled ${sources})
read_all(manual ${pages})

string(REGEX MATCHALL "```(cpp|c\\+\\+|cuda)\n[^`]+" blocks "${manual}")
if(NOT blocks)
  message(FATAL_ERROR "the manual has no C++")
endif()
foreach(block IN LISTS blocks)
  string(REGEX REPLACE "^```[a-z+]+" "" block "${block}")
  # Includes stand apart from the statements in a real file, so a blank line may hide a gap.
  string(REPLACE "\n\n" "\n;\n" paragraphs "${block}")
  foreach(paragraph IN LISTS paragraphs)
    string(FIND "${compiled}" "${paragraph}" at)
    if(at EQUAL -1)
      message(SEND_ERROR "no example has:${paragraph}")
    endif()
  endforeach()
endforeach()
