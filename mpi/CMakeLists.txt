# Optional: -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON leaves it out even where MPI is installed.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(mercer_mpi main.c)
  set_target_properties(mercer_mpi PROPERTIES OUTPUT_NAME mercer-mpi)
  target_link_libraries(mercer_mpi PRIVATE cli_objects MPI::MPI_C)
  install(TARGETS mercer_mpi OPTIONAL)
endif()
