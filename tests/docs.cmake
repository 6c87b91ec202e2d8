# The manual: its links, its samples, its claims about the tree, and the parts that programs write.
if(BRAZEN_SANITIZE)
  return()
endif()

set(parts links samples chart layers)
if(BRZ_GPU_NVIDIA AND BRZ_GPU_INTEL AND BRZ_GPU_AMD)
  add_executable(paper_brazen docs/paper_targets.c ${PROJECT_SOURCE_DIR}/tools/brazen/main.c)
  target_link_libraries(paper_brazen PRIVATE brazen_commands brazen_harness)
  target_link_options(paper_brazen PRIVATE LINKER:--wrap=brz_device_open_target)
  list(APPEND parts support)
endif()

foreach(part ${parts})
  brazen_add_test(docs.${part} sh ${CMAKE_CURRENT_SOURCE_DIR}/command/run.sh
    ${CMAKE_CURRENT_SOURCE_DIR}/docs/test_${part}.py)
  set_property(TEST docs.${part} APPEND PROPERTY ENVIRONMENT BRAZEN_BUILD=${PROJECT_BINARY_DIR})
endforeach()
