cmake_minimum_required(VERSION 3.21)
file(STRINGS include/mercer.h version_line REGEX "define MERCER_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(mercer VERSION ${version} DESCRIPTION "Kernel machines in C" LANGUAGES C)

option(MERCER_CLI "Build the mercer command" ON)
option(MERCER_WERROR "Treat compiler warnings as errors" OFF)
option(MERCER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MERCER_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(MERCER_COVERAGE "Count the library's lines as they run, for gcov" OFF)
option(MERCER_FUZZ "Build the fuzz targets for libFuzzer, which needs Clang" OFF)

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
if(NOT private_blas)
  list(FILTER library_sources EXCLUDE REGEX /src/linalg/openblas/)
endif()
add_library(mercer_objects OBJECT ${library_sources})
target_include_directories(mercer_objects PUBLIC include src)
embed_text(mercer_objects src/model/export/source.c.in export_template.inc)
list(TRANSFORM private_blas_wraps PREPEND -Wl, OUTPUT_VARIABLE wrap_options)
target_link_libraries(mercer_objects PUBLIC ${wrap_options} ${private_blas} ${library_dependencies})
if(MERCER_COVERAGE)
  target_compile_options(mercer_objects PRIVATE --coverage)
  add_link_options(--coverage)
  # Atomic counters would take most of the time of the innermost loops.
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_FLAGS -fprofile-update=single)
endif()

# In an archive of separate objects even hidden names are global, and a program's function of the same
# name would silently replace the library's. So both libraries hold one object, whose only globals
# are the public calls. -d gives OpenBLAS's common symbols a place, so that they can be local too.
# The Python package's own copy also keeps the calls that only it may use.
set(keep_public --localize-hidden --wildcard --keep-global-symbol=mercer_*)
add_custom_command(
  OUTPUT mercer.o mercer_python.o
  COMMAND ${CMAKE_LINKER} -r -d ${private_blas_wraps} $<TARGET_OBJECTS:mercer_objects>
          ${private_blas} -o mercer_python.o
  COMMAND ${CMAKE_OBJCOPY} ${keep_public} --keep-global-symbol=export_plan_* mercer_python.o
  COMMAND ${CMAKE_OBJCOPY} ${keep_public} mercer_python.o mercer.o
  DEPENDS mercer_objects $<TARGET_OBJECTS:mercer_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(mercer_merged DEPENDS mercer.o)

add_library(mercer_shared SHARED ${PROJECT_BINARY_DIR}/mercer.o)
add_library(mercer_static STATIC ${PROJECT_BINARY_DIR}/mercer.o)
foreach(library mercer_shared mercer_static)
  add_dependencies(${library} mercer_merged)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${library_dependencies}>")
  set_target_properties(${library} PROPERTIES OUTPUT_NAME mercer LINKER_LANGUAGE C)
endforeach()
set_target_properties(mercer_shared PROPERTIES VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR})
# Worker threads never end, so their code must outlast dlclose.
set(stay_loaded LINKER:-z,nodelete)
target_link_options(mercer_shared PRIVATE ${stay_loaded})

if(MERCER_CLI)
  add_subdirectory(cli)
  install(TARGETS mercer_cli)
endif()
include(cmake/install.cmake)
include(cmake/python.cmake)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
option(MERCER_TESTS "Build the C tests, which need cmocka and the locale sources" ${CMOCKA_FOUND})
if(MERCER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
