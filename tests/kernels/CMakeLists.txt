# The target test_builds, which tests/foreign_builds.py configures and builds.
#
# A cross build gives static drivers for an emulator. A native build gives the drivers and a whole
# library with 16 lanes, under ASan and UBSan. The widest vectors reach furthest past a buffer's
# end, and the compiler splits them, so that any processor runs this build.
add_compile_definitions(MINDVEC_BUILD=baseline)
if(CMAKE_CROSSCOMPILING)
  add_compile_options(-O1)
  add_link_options(-static)
else()
  set(SANITIZERS -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(MINDVEC_LANES=16 _GLIBCXX_ASSERTIONS)
  add_compile_options(${SANITIZERS} -O0 -g1 -Wno-psabi)  # optimised, it compiles far more slowly
  add_link_options(${SANITIZERS})
endif()

add_custom_target(test_builds)
add_library(test_updates OBJECT ${UPDATE_SOURCES})
foreach(driver update_driver panel_driver)
  add_executable(${driver} ${driver}.cc)
  target_link_libraries(${driver} PRIVATE test_updates)
  add_dependencies(test_builds ${driver})
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  add_library(sanitized SHARED ${LIBRARY_SOURCES})
  target_link_libraries(sanitized PRIVATE test_updates Threads::Threads)
  # As one translation unit, the sources parse the standard headers only once.
  set_target_properties(sanitized PROPERTIES
    OUTPUT_NAME mindvec_cpu UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(test_builds sanitized)
endif()
