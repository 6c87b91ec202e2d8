add_executable(overheads overheads.c)
if(BRZ_WITH_CUDA)
  target_sources(overheads PRIVATE overheads_launch.c)
endif()
target_link_libraries(overheads PRIVATE brazen_internal ${CMAKE_DL_LIBS})
set_target_properties(overheads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(${CMAKE_CURRENT_SOURCE_DIR}/cpu_race.cmake)
