add_executable(overheads overheads.c)
if(BRZ_WITH_CUDA)
  target_sources(overheads PRIVATE overheads_launch.c)
endif()
target_link_libraries(overheads PRIVATE brazen_internal ${CMAKE_DL_LIBS})
set_target_properties(overheads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# race.py loads this, to make descriptors from the text form.
add_library(race_text_form MODULE text_form.c)
target_link_libraries(race_text_form PRIVATE brazen_commands)
target_link_options(race_text_form PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(race_text_form PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(${CMAKE_CURRENT_SOURCE_DIR}/cpu_race.cmake)
