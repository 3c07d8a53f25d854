# The installed package. The simulator has an export of its own, so that only its users need Boost.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanefold)

install(DIRECTORY include/lanefold TYPE INCLUDE)
foreach(target IN ITEMS lanefold lanefold_sim)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT ${target}-targets)
    install(EXPORT ${target}-targets NAMESPACE lanefold:: DESTINATION ${package_dir})
  endif()
endforeach()

install(FILES cmake/lanefold-config.cmake ${PROJECT_BINARY_DIR}/lanefold-config-version.cmake
        DESTINATION ${package_dir})
