# The code blocks of the README and of docs/, in the project in SOURCE.
file(GLOB pages ${SOURCE}/README.md ${SOURCE}/docs/*.md)

# Sets `variable` to the text of all a page's blocks in one language.
function(read_blocks variable page language)
  file(READ ${page} text)
  string(REGEX MATCHALL "```${language}\n[^`]+" blocks "${text}")
  string(REGEX REPLACE ";?```${language}\n" "" blocks "${blocks}")
  set(${variable} "${blocks}" PARENT_SCOPE)
endfunction()
