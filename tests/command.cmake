# The tests of the command line and of the reference, which are in Python.

# The command, with every run damaged as the environment says.
add_executable(sabotaged_brazen command/sabotage.c ${PROJECT_SOURCE_DIR}/tools/brazen/main.c)
target_link_libraries(sabotaged_brazen PRIVATE brazen_commands)
target_link_options(sabotaged_brazen PRIVATE LINKER:--wrap=brz_run,--wrap=brz_explain)

add_executable(dump_reference command/dump_reference.c)
target_link_libraries(dump_reference PRIVATE brazen_commands)

target_link_libraries(test_text_form PRIVATE brazen_commands)
target_link_libraries(test_formulas PRIVATE brazen_reference)

string(REGEX MATCH --coverage instrumented "${CMAKE_C_FLAGS}")
string(APPEND instrumented "${BRAZEN_SANITIZE}")

file(GLOB scripts CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/command/test_*.py)
foreach(script ${scripts})
  get_filename_component(stem ${script} NAME_WE)
  string(REPLACE "test_" "command." name ${stem})
  brazen_add_test(${name} sh ${CMAKE_CURRENT_SOURCE_DIR}/command/run.sh ${script})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    BRAZEN_BUILD=${PROJECT_BINARY_DIR} BRAZEN_INSTRUMENTED=${instrumented} OMP_WAIT_POLICY=passive)
endforeach()
