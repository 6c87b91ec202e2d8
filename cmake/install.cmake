# What `cmake --install` and CPack deliver. The tree may be moved: nothing in it names the prefix.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/brazen)
install(TARGETS brazen brazen_static EXPORT brazen)
install(TARGETS brazen_cli)
install(DIRECTORY include/brazen ${PROJECT_BINARY_DIR}/include/brazen TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)

# The exported targets depend on no other package, so they are the whole of its configuration.
install(EXPORT brazen NAMESPACE brazen:: FILE brazen-targets.cmake DESTINATION ${package_folder})
file(CONFIGURE OUTPUT brazen-config.cmake @ONLY
  CONTENT [[include("${CMAKE_CURRENT_LIST_DIR}/brazen-targets.cmake")]])
write_basic_package_version_file(brazen-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/brazen-config.cmake
  ${PROJECT_BINARY_DIR}/brazen-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_pkgconfig
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN system_libraries " -l" system_flags)
configure_file(cmake/brazen.pc.in brazen.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/brazen.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(is_top_level)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The Brazen project")
  set(CPACK_PACKAGE_DESCRIPTION
    "One library that compiles kernels at run time for NVIDIA, Intel, AMD and\nOpenCL devices, and has a vectorised CPU engine.")
  set(CPACK_PACKAGE_FILE_NAME brazen-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  file(WRITE ${PROJECT_BINARY_DIR}/debian/triggers "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/triggers)
  include(CPack)
endif()
