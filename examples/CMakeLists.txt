add_executable(mlp mlp.c)
target_link_libraries(mlp PRIVATE brazen m)
set_target_properties(mlp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME example_mlp COMMAND mlp 33)
set_tests_properties(example_mlp PROPERTIES
  TIMEOUT 600 ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache")

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(RESNET50_NEEDS QUIET IMPORTED_TARGET jansson stb)
endif()
if(RESNET50_NEEDS_FOUND)
  # A shared library, so that bench/resnet50.py can race this very network.
  add_library(resnet50_network SHARED resnet50/network.c resnet50/checkpoint.c)
  target_link_libraries(resnet50_network PUBLIC brazen PkgConfig::RESNET50_NEEDS m)
  add_executable(resnet50 resnet50/main.c)
  target_link_libraries(resnet50 PRIVATE resnet50_network)
  set_target_properties(resnet50 resnet50_network PROPERTIES C_VISIBILITY_PRESET default
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
else()
  message(STATUS "The resnet50 example is left out: it needs pkg-config, libjansson-dev and libstb-dev")
endif()
