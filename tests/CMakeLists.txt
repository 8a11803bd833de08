# A locale with a decimal comma, so that tests need none installed.
set(locale_folder ${PROJECT_BINARY_DIR}/locale)
add_custom_command(
  OUTPUT ${locale_folder}/de_DE.UTF-8/LC_NUMERIC
  COMMAND ${CMAKE_COMMAND} -E make_directory ${locale_folder}
  COMMAND localedef -i de_DE -f UTF-8 ${locale_folder}/de_DE.UTF-8)
add_custom_target(comma_locale ALL DEPENDS ${locale_folder}/de_DE.UTF-8/LC_NUMERIC)

# Every program here holds OpenBLAS, which gold links in a third of the default linker's time.
include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=gold has_gold)
if(has_gold AND NOT MERCER_FUZZ)
  add_link_options(-fuse-ld=gold)
endif()

set(environment LOCPATH=${locale_folder}
    LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/cmake/leaks.supp:print_suppressions=0)

# Tests link the objects, not a library, so that they can reach hidden functions.
function(add_c_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mercer_objects ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(${name} comma_locale)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
if(support_sources)
  add_library(unit_support OBJECT ${support_sources})
  target_link_libraries(unit_support PUBLIC mercer_objects PkgConfig::CMOCKA)
  set(support unit_support)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_sources})
  cmake_path(GET source STEM name)
  add_c_test(${name} ${source} ${support} PkgConfig::CMOCKA)
endforeach()

add_c_test(simd_conformance simd/conformance.c)
add_c_test(planted_overrun sanitize/overrun.c)
set_tests_properties(planted_overrun PROPERTIES PASS_REGULAR_EXPRESSION "AddressSanitizer.*WRITE"
                                                DISABLED $<NOT:$<BOOL:${MERCER_SANITIZE}>>)
add_c_test(planted_race sanitize/race.c)
set_tests_properties(planted_race PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race"
                                             DISABLED $<NOT:$<BOOL:${MERCER_SANITIZE_THREADS}>>)
add_subdirectory(fuzz)

# tests/install builds the example, and bench its own helpers. This only tells the linter how.
file(GLOB other_sources CONFIGURE_DEPENDS ../bench/*.c ../examples/*.c)
add_library(built_elsewhere OBJECT EXCLUDE_FROM_ALL ${other_sources})
target_link_libraries(built_elsewhere PRIVATE mercer_shared)
target_compile_options(built_elsewhere PRIVATE -fopenmp)
