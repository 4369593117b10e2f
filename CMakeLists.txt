cmake_minimum_required(VERSION 3.20)
project(lsirm LANGUAGES CXX)

option(LSIRM_PYTHON "Build the Python modules" OFF)
option(LSIRM_TESTS "Build the C++ tests, for the first of LSIRM_KERNELS" OFF)
option(LSIRM_SANITIZE "Stop at the first memory error or undefined behaviour" OFF)
option(LSIRM_UNITY "Compile sources in batches, which halves a clean build" ON)
option(LSIRM_WERROR "Treat compiler warnings as errors" OFF)

# One binary for each instruction set: Eigen objects of different widths must never be linked.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(default_kernels neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND NOT MSVC)
  set(default_kernels baseline avx2 avx512)
else()
  set(default_kernels baseline)
endif()
set(LSIRM_KERNELS ${default_kernels} CACHE STRING "Instruction sets to build")
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(OpenMP)
if(LSIRM_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()

set(parts support model layout kernel posterior samplers marginal diagnostics)
list(TRANSFORM parts REPLACE ".+" "${PROJECT_SOURCE_DIR}/cpp/\\0/*.cpp")
file(GLOB core_sources CONFIGURE_DEPENDS ${parts})
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

function(lsirm_warnings target)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${LSIRM_WERROR}>:-Werror>)
  endif()
endfunction()

foreach(kernel IN LISTS LSIRM_KERNELS)
  set(core lsirm_${kernel})
  add_library(${core} STATIC EXCLUDE_FROM_ALL ${core_sources})
  add_library(lsirm::${kernel} ALIAS ${core})
  set_target_properties(${core} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                        UNITY_BUILD ${LSIRM_UNITY} UNITY_BUILD_BATCH_SIZE 8)
  target_compile_features(${core} PUBLIC cxx_std_17)
  target_include_directories(${core} PUBLIC cpp)
  target_include_directories(${core} SYSTEM PUBLIC cpp/third_party/eigen)
  target_compile_definitions(${core} PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
  target_compile_options(${core} PUBLIC ${flags_${kernel}})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC warns of its own vector types as Eigen uses them.
    target_compile_options(${core} PUBLIC -Wno-ignored-attributes -Wno-psabi)
    if(kernel STREQUAL "avx512")
      # GCC 12 also warns of the undefined values in its own AVX-512 header.
      target_compile_options(${core} PUBLIC -Wno-uninitialized -Wno-maybe-uninitialized)
    endif()
  endif()
  if(LSIRM_SANITIZE)
    # The checks left out keep every temporary in memory, which makes the kernel far slower
    # to compile. A null or wild pointer still stops the program where it is used.
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
        -fno-sanitize=null,alignment,object-size,pointer-overflow
        -fno-sanitize-address-use-after-scope)
    target_compile_options(${core} PUBLIC ${sanitizers})
    target_link_options(${core} PUBLIC ${sanitizers})
  endif()
  lsirm_warnings(${core})
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${core} PUBLIC OpenMP::OpenMP_CXX)
  endif()

  if(LSIRM_PYTHON)
    set(module _core_${kernel})
    pybind11_add_module(${module} NO_EXTRAS ${binding_sources})
    # Parsing pybind11 once, and optimising its glue lightly, halves the build.
    set_target_properties(${module} PROPERTIES UNITY_BUILD ON)
    target_compile_options(${module} PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O1>)
    target_compile_definitions(${module} PRIVATE LSIRM_MODULE=${module}
      LSIRM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
    target_link_libraries(${module} PRIVATE ${core})
    lsirm_warnings(${module})
    install(TARGETS ${module} DESTINATION lsirm)
  endif()
endforeach()

# The core for C++ programs: the most portable build. Link lsirm::avx2 or another to choose.
list(GET LSIRM_KERNELS 0 portable)
add_library(lsirm::core ALIAS lsirm_${portable})

if(LSIRM_TESTS)
  enable_testing()
  file(GLOB test_sources CONFIGURE_DEPENDS cpp/tests/*.cpp)
  add_executable(lsirm_tests ${test_sources})
  set_target_properties(lsirm_tests PROPERTIES UNITY_BUILD ${LSIRM_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(lsirm_tests PRIVATE lsirm::core)
  lsirm_warnings(lsirm_tests)
  add_test(NAME core COMMAND lsirm_tests)
endif()
