# cpu_race needs oneDNN, as a peer. Name its prefix with -DONEDNN_ROOT or the environment's.
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.h
  HINTS ${ONEDNN_ROOT} ENV ONEDNN_ROOT PATH_SUFFIXES include)
find_library(ONEDNN_LIBRARY dnnl HINTS ${ONEDNN_ROOT} ENV ONEDNN_ROOT PATH_SUFFIXES lib)
if(ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY)
  add_executable(cpu_race ${CMAKE_CURRENT_LIST_DIR}/cpu_race.c ${CMAKE_CURRENT_LIST_DIR}/cpu_peer.c
    ${CMAKE_CURRENT_LIST_DIR}/cpu_contest.c ${CMAKE_CURRENT_LIST_DIR}/text_form.c)
  add_executable(cpu_quantised_race ${CMAKE_CURRENT_LIST_DIR}/cpu_quantised_race.c)
  get_filename_component(onednn_folder ${ONEDNN_LIBRARY} DIRECTORY)
  foreach(race cpu_race cpu_quantised_race)
    target_include_directories(${race} SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
    # By flags, or CMake warns that the prefix may bring its own libgomp. Both sides then share that.
    target_link_options(${race} PRIVATE -L${onednn_folder} LINKER:-rpath,${onednn_folder})
    target_link_libraries(${race} PRIVATE brazen_commands dnnl)
    set_target_properties(${race} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endforeach()
else()
  message(STATUS "oneDNN was not found (set ONEDNN_ROOT), so cpu_race is left out")
endif()
