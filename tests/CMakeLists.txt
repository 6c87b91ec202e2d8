# Each test_*.c is one test. A *.cmake file here may register more, with brazen_add_test.

# brazen_add_test(NAME COMMAND...): the exit status 77 means skipped.
function(brazen_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600
    SKIP_RETURN_CODE 77
    ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cache)

add_library(brazen_harness STATIC harness.c harness_devices.c harness_status.c paper_device.c)
target_include_directories(brazen_harness PUBLIC .)
target_compile_definitions(brazen_harness PUBLIC
  TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}" TEST_BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(brazen_harness PUBLIC brazen_internal)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE brazen_harness)
  brazen_add_test(${name} ${name})
endforeach()

file(GLOB registrations CONFIGURE_DEPENDS *.cmake)
foreach(registration ${registrations})
  include(${registration})
endforeach()
