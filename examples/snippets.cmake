# cmake -DPAGE=<a Markdown file> -P snippets.cmake
#
# Fails unless each C++ block of the page stands in one of the examples, apart from indentation.
file(GLOB sources ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
set(compiled "")
foreach(source IN LISTS sources)
  file(READ ${source} text)
  string(APPEND compiled "${text}")
endforeach()
file(READ ${PAGE} page)
foreach(name IN ITEMS compiled page)
  string(REGEX REPLACE "\n +" "\n" ${name} "${${name}}")
  string(REGEX REPLACE "[][;]" "_" ${name} "${${name}}")  # They would split a list.
endforeach()

string(REGEX MATCHALL "```cpp\n[^`]+" blocks "${page}")
if(NOT blocks)
  message(FATAL_ERROR "${PAGE} has no C++")
endif()
foreach(block IN LISTS blocks)
  string(REPLACE "```cpp" "" block "${block}")
  string(FIND "${compiled}" "${block}" at)
  if(at EQUAL -1)
    message(SEND_ERROR "no example has:${block}")
  endif()
endforeach()
