# The shared library as other programs meet it.
brazen_add_test(api_exports sh ${CMAKE_CURRENT_SOURCE_DIR}/api_exports.sh
  $<TARGET_FILE:brazen> ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include/brazen/config.h)

if(NOT BRAZEN_SANITIZE)
  brazen_add_test(api_record sh ${CMAKE_CURRENT_SOURCE_DIR}/command/run.sh
    ${CMAKE_CURRENT_SOURCE_DIR}/api_record.py)
  set_property(TEST api_record APPEND PROPERTY ENVIRONMENT BRAZEN_BUILD=${PROJECT_BINARY_DIR})
endif()

# A sanitized library needs its own compiler's runtime, which another C++ compiler would not link.
if(NOT BRAZEN_SANITIZE)
  include(CheckLanguage)
  check_language(CXX)
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    add_executable(api_from_cxx api_from_cxx.cpp)
    target_link_libraries(api_from_cxx PRIVATE brazen)
    set_target_properties(api_from_cxx PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF
      COMPILE_OPTIONS "-Wall;-Wextra;-Wpedantic;-Werror") # without the flags that only C has
    brazen_add_test(api_from_cxx api_from_cxx)
  else()
    brazen_add_test(api_from_cxx sh -c "echo 'SKIPPED: there is no C++ compiler' && test \"$CI\" != true && exit 77")
  endif()
endif()
