# The extension holds the whole library, and uses only the stable ABI: one build serves every Python.
file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(brazen_python MODULE ${sources})
target_link_libraries(brazen_python PRIVATE brazen::static)
target_link_options(brazen_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(brazen_python PROPERTIES
  OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY brazen)

if(SKBUILD)
  install(TARGETS brazen_python DESTINATION brazen)
else()
  # With these links, PYTHONPATH=build/python imports the package as it stands in the checkout.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/brazen)
  file(GLOB modules CONFIGURE_DEPENDS brazen/*.py brazen/*.pyi brazen/py.typed brazen/torch)
  foreach(module ${modules})
    get_filename_component(name ${module} NAME)
    file(CREATE_LINK ${module} ${CMAKE_CURRENT_BINARY_DIR}/brazen/${name} SYMBOLIC)
  endforeach()
endif()
