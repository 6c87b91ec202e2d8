add_executable(mlp mlp.c)
target_link_libraries(mlp PRIVATE brazen m)
set_target_properties(mlp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME example_mlp COMMAND mlp 33)
set_tests_properties(example_mlp PROPERTIES
  TIMEOUT 600 ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/cache")
