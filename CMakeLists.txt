cmake_minimum_required(VERSION 3.18)
project(mindvec LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall> $<$<COMPILE_LANGUAGE:CXX>:-Wextra>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 8)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-unknown-pragmas>)  # `GCC unroll` is new in 8
endif()
find_package(Threads REQUIRED)

set(CSRC ${CMAKE_CURRENT_SOURCE_DIR}/src/mindvec/csrc)
include_directories(${CSRC})
set(LIBRARY_SOURCES
  ${CSRC}/cpu/bands.cc ${CSRC}/cpu/instruction_sets.cc ${CSRC}/cpu/lockstep.cc
  ${CSRC}/cpu/operator.cc
  ${CSRC}/cpu/panels.cc ${CSRC}/cpu/train.cc ${CSRC}/cpu/tree_trainer.cc ${CSRC}/cpu/word_rows.cc
  ${CSRC}/graph/walks.cc ${CSRC}/merge/changes.cc
  ${CSRC}/sampler/packing.cc ${CSRC}/sampler/panel_lists.cc ${CSRC}/sampler/sampler.cc
  ${CSRC}/text/counter.cc ${CSRC}/text/ngrams.cc ${CSRC}/text/print_rows.cc
  ${CSRC}/text/text_rows.cc ${CSRC}/text/words.cc)

# The text kernels are also a library of their own, for the wheel mindvec-lookup. With no threads
# and no libm, that library loads on far older systems than the one that built it.
set(TEXT_SOURCES ${LIBRARY_SOURCES})
set(TRAINING_SOURCES ${LIBRARY_SOURCES})
list(FILTER TEXT_SOURCES INCLUDE REGEX "/text/[^/]*$")
list(REMOVE_ITEM TRAINING_SOURCES ${TEXT_SOURCES})
add_library(text OBJECT ${TEXT_SOURCES})
add_library(mindvec_text SHARED $<TARGET_OBJECTS:text>)
add_library(mindvec_cpu SHARED ${TRAINING_SOURCES})
target_link_libraries(mindvec_cpu PRIVATE text Threads::Threads)

# The updates, compiled for each instruction set. instruction_sets.cc picks one at run time.
set(UPDATE_SOURCES
  ${CSRC}/cpu/band_update.cc ${CSRC}/cpu/panel_update.cc ${CSRC}/cpu/path_update.cc
  ${CSRC}/cpu/row_merge.cc ${CSRC}/cpu/update.cc ${CSRC}/cpu/word_means.cc)
function(add_build name)
  add_library(${name} OBJECT ${UPDATE_SOURCES})
  target_compile_definitions(${name} PRIVATE MINDVEC_BUILD=${name})
  target_compile_options(${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(mindvec_cpu PRIVATE ${name})
endfunction()

add_build(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Old versions of GCC would load and store each unaligned vector in two halves.
  set(WHOLE_VECTORS -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store)
  add_build(avx2 -mavx2 -mfma -mprfchw "$<$<CXX_COMPILER_ID:GNU>:${WHOLE_VECTORS}>")
  add_build(avx512 -mavx512bw -mfma -mprfchw)
  # The compiler, the assembler and the test of the processor must all know VNNI. GCC 7 does not.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS -mavx512vnni)
  check_cxx_source_compiles([[
    int main() { asm("vpdpwssd %zmm0, %zmm0, %zmm0"); return __builtin_cpu_supports("avx512vnni"); }
  ]] MINDVEC_HAS_VNNI_BUILD)
  unset(CMAKE_REQUIRED_FLAGS)
  if(MINDVEC_HAS_VNNI_BUILD)
    add_build(vnni -mavx512bw -mavx512vnni -mfma -mprfchw)
    target_compile_definitions(mindvec_cpu PRIVATE MINDVEC_HAS_VNNI_BUILD)
  endif()
endif()

install(TARGETS mindvec_cpu mindvec_text LIBRARY DESTINATION mindvec/kernels)

option(MINDVEC_TEST_BUILDS "Build the C++ test drivers and the sanitized library" OFF)
if(MINDVEC_TEST_BUILDS)
  add_subdirectory(tests/kernels)
endif()

option(MINDVEC_CUDA "Build the CUDA kernel if nvcc is found" ON)
if(MINDVEC_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(MINDVEC_CUDA AND CMAKE_CUDA_COMPILER)
  if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
    enable_language(CUDA)
  else()
    enable_language(CUDA)  # caches nvcc's own default, and finds its version
    # A number alone gives PTX too, which the driver compiles for any later card.
    set(ARCHITECTURES 75-real 80-real 86-real 89-real 90)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.8)
      set(ARCHITECTURES 75-real 80)
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${ARCHITECTURES} CACHE STRING "CUDA architectures" FORCE)
  endif()
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.0)  # for C++17
    add_library(mindvec_cuda SHARED ${CSRC}/cuda/library.cu)
    set_target_properties(mindvec_cuda PROPERTIES
      CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.2)
      target_compile_options(mindvec_cuda PRIVATE --threads=0)  # the architectures side by side
    endif()
    install(TARGETS mindvec_cuda LIBRARY DESTINATION mindvec/kernels)
  endif()
endif()
