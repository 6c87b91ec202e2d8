# The reference is for checking the library, and is no part of it.
file(GLOB reference_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/reference/*.c)
add_library(brazen_reference STATIC ${reference_sources})
target_include_directories(brazen_reference PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(brazen_reference PUBLIC OpenMP::OpenMP_C m)

# All of the command but main(), so that tests can link with it.
file(GLOB command_sources CONFIGURE_DEPENDS brazen/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(brazen_commands STATIC ${command_sources})
target_include_directories(brazen_commands PUBLIC brazen)
target_link_libraries(brazen_commands PUBLIC brazen_reference brazen_internal)

add_executable(brazen_cli brazen/main.c)
target_link_libraries(brazen_cli PRIVATE brazen_commands)
set_target_properties(brazen_cli PROPERTIES
  OUTPUT_NAME brazen RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
