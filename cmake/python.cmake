# The Python package, with the library and the headers that declare it. It is a component that a
# plain install leaves out. A wheel also gets the command.
set(in_package COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY python/mercer DESTINATION . ${in_package} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include/ DESTINATION mercer/native ${in_package})
install(FILES src/kernel/step.h src/model/export/plan.h DESTINATION mercer/native/export
        ${in_package})
if(private_blas AND MERCER_OPENBLAS_LICENSE)
  install(FILES ${MERCER_OPENBLAS_LICENSE} DESTINATION mercer/native RENAME LICENSE.OpenBLAS
          ${in_package})
endif()

# A wheel cannot hold the links that a versioned library comes with.
add_library(mercer_python MODULE ${PROJECT_BINARY_DIR}/mercer_python.o)
add_dependencies(mercer_python mercer_merged)
target_link_libraries(mercer_python PRIVATE ${library_dependencies})
target_link_options(mercer_python PRIVATE ${stay_loaded})
set_target_properties(mercer_python PROPERTIES OUTPUT_NAME mercer LINKER_LANGUAGE C
                                               LIBRARY_OUTPUT_DIRECTORY module)
install(TARGETS mercer_python DESTINATION mercer/native ${in_package})

if(SKBUILD)
  install(TARGETS mercer_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_package})
endif()
