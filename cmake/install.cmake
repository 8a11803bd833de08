# Installs the header, both libraries, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

# Whoever links the static library needs any shared BLAS that was found here, so that is named by its
# folder.
set(blas_flags)
foreach(item ${blas_libraries})
  if(item MATCHES "^(/.*)/lib([^/]+)\\.(so|a)$")
    list(APPEND blas_flags -L${CMAKE_MATCH_1} -Wl,-rpath,${CMAKE_MATCH_1} -l${CMAKE_MATCH_2})
  else()
    list(APPEND blas_flags ${item})
  endif()
endforeach()
set(static_flags -pthread ${blas_flags} -ldl -lm)
list(REMOVE_DUPLICATES static_flags)
target_link_libraries(mercer_static INTERFACE
                      "$<INSTALL_INTERFACE:${JANSSON_LINK_LIBRARIES};${ZLIB_LIBRARIES};${static_flags}>")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mercer)
set_target_properties(mercer_shared PROPERTIES EXPORT_NAME mercer)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(private_blas AND MERCER_OPENBLAS_LICENSE)
  install(FILES ${MERCER_OPENBLAS_LICENSE} TYPE DOC RENAME LICENSE.OpenBLAS)
endif()
install(TARGETS mercer_shared mercer_static EXPORT mercer
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT mercer FILE mercer-config.cmake NAMESPACE mercer:: DESTINATION ${package_folder})
write_basic_package_version_file(mercer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mercer-config-version.cmake DESTINATION ${package_folder})

# Paths in mercer.pc are relative to the file itself, so the prefix can be chosen at install time.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " private_flags)
configure_file(cmake/mercer.pc.in mercer.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mercer.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
