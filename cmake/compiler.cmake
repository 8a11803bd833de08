# Language, warnings and floating-point rules for every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(MERCER_WERROR)
  add_compile_options(-Werror)
endif()

# Products fuse only where the source says so, which keeps results the same between compilers.
# Nothing reads errno after a maths call, and without it sqrt can be vectorised.
add_compile_options(-ffp-contract=off -fno-math-errno)
# For `#pragma omp simd` alone, which needs no OpenMP run time.
add_compile_options(-fopenmp-simd)

file(GLOB simd_sources CONFIGURE_DEPENDS src/simd/*.c)
if(MERCER_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
  add_compile_definitions(MERCER_SANITIZE)
  # Otherwise a tile's sums leave their registers, and every addition is checked.
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_FLAGS
                              "-O2 -fno-sanitize-address-use-after-scope")
endif()
if(MERCER_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(MERCER_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-pass-failed)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# Only these files may use wider instructions: the library picks between them at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  file(GLOB avx512_sources CONFIGURE_DEPENDS src/simd/avx512_*.c)
  file(GLOB avx2_sources CONFIGURE_DEPENDS src/simd/avx2_*.c)
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512dq;-mavx512bw;-mavx512vl;-mfma")
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
endif()
