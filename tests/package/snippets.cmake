# cmake -DSOURCE=<the project> -P snippets.cmake
#
# Fails unless each C++ block of the README and of docs/ stands in an example, apart from its
# indentation, and each call in the lanefold column of docs/migrating.md stands in code that a test
# runs. A block with a `main` must be the whole of its file, so that it builds when it is pasted.
include(${CMAKE_CURRENT_LIST_DIR}/manual.cmake)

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
read_all(compiled ${sources})
read_all(manual ${pages})
foreach(source IN LISTS sources)
  read_all(text ${source})
  string(APPEND files "<file>${text}</file>")
endforeach()

string(REGEX MATCHALL "```(cpp|c\\+\\+|cuda)\n[^`]+" blocks "${manual}")
if(NOT blocks)
  message(FATAL_ERROR "the manual has no C++")
endif()
foreach(block IN LISTS blocks)
  string(REGEX REPLACE "^```[a-z+]+" "" block "${block}")
  string(FIND "${files}" "<file>${block}</file>" at)
  if(block MATCHES "int main" AND at EQUAL -1)
    message(SEND_ERROR "no file of examples/ is this program:${block}")
  endif()
  # Includes stand apart from the statements in a real file, so a blank line may hide a gap.
  string(REPLACE "\n\n" "\n;\n" paragraphs "${block}")
  foreach(paragraph IN LISTS paragraphs)
    string(FIND "${compiled}" "${paragraph}" at)
    if(at EQUAL -1)
      message(SEND_ERROR "no example has:${paragraph}")
    endif()
  endforeach()
endforeach()

# Each piece of inline code in the last column of the tables in `page` must be in `code`.
function(require_cells page code place)
  string(REGEX MATCHALL "[^|\n]*`[^|\n]*\\|\n" cells "${page}")
  string(REGEX MATCHALL "`[^`]+`" calls "${cells}")
  if(NOT calls)
    message(FATAL_ERROR "docs/migrating.md has no calls for ${place}")
  endif()
  foreach(call IN LISTS calls)
    string(REPLACE "`" "" call "${call}")
    string(FIND "${code}" "${call}" at)
    if(at EQUAL -1)
      message(SEND_ERROR "docs/migrating.md has ${call}, which is not in ${place}")
    endif()
  endforeach()
endfunction()

# The page is C++ up to its section on Numba, and Python from there on.
read_all(migrating ${SOURCE}/docs/migrating.md)
string(FIND "${migrating}" "\n## Numba\n" python_start)
string(SUBSTRING "${migrating}" 0 ${python_start} cpp_part)
string(SUBSTRING "${migrating}" ${python_start} -1 python_part)

string(REGEX REPLACE "//[^\n]*" "" statements "${compiled}")
require_cells("${cpp_part}" "${statements}" "an example")

file(GLOB python_tests ${SOURCE}/python/tests/test_*.py)
read_all(tested ${python_tests})
string(REGEX MATCHALL "```python\n[^`]+" python_blocks "${manual}")
require_cells("${python_part}" "${tested}${python_blocks}" "a Python test or block")
