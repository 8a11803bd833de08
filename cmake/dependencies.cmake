# Finds what the library needs. Whoever links the library also links library_dependencies, while
# private_blas, if it is set, becomes part of the library.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# A shared BLAS is whichever one the host program loaded first, with that one's threads. So the
# library holds a copy of OpenBLAS's build without threads: see src/linalg/openblas.
if(NOT BLA_VENDOR)
  find_library(MERCER_OPENBLAS libopenblas.a PATH_SUFFIXES openblas-serial
               DOC "A static OpenBLAS, built with LAPACK and without threads")
  if(MERCER_OPENBLAS)
    # An archive starts with an index of its symbols.
    file(STRINGS ${MERCER_OPENBLAS} symbols LIMIT_INPUT 2000000
         REGEX "^(blas_thread_init|dsyevd_)$")
    string(COMPARE EQUAL "${symbols}" dsyevd_ serial)
  endif()
  if(NOT serial)
    unset(MERCER_OPENBLAS CACHE)
    message(WARNING "Found no static OpenBLAS without threads, so mercer will use the system's "
                    "BLAS, whose threads it does not control. Install libopenblas-serial-dev, or "
                    "see docs/building.md.")
  endif()
endif()

if(serial)
  set(private_blas ${MERCER_OPENBLAS})
  set(private_blas_wraps --wrap=blas_memory_alloc --wrap=blas_memory_free)
  # LAPACK is Fortran. By its full name, the run time needs no Fortran compiler to be installed.
  set(blas_libraries -l:libgfortran.so.5)
  # Its licence asks that this notice go with every binary.
  find_file(MERCER_OPENBLAS_LICENSE copyright PATHS /usr/share/doc/libopenblas-serial-dev
            NO_DEFAULT_PATH DOC "The licence of that OpenBLAS")
else()
  find_package(LAPACK REQUIRED)
  set(blas_libraries ${LAPACK_LIBRARIES})
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(library_dependencies Threads::Threads ${CMAKE_DL_LIBS} ${blas_libraries} ZLIB::ZLIB
                         PkgConfig::JANSSON m)

# Otherwise CMake pads the run path in the build folder, with empty entries, so that it can rewrite
# it on install. The loader takes an empty entry to mean the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
