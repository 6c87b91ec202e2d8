# libbrazen, shared and static, from one set of objects.
add_library(brazen_objects OBJECT)
target_include_directories(brazen_objects PUBLIC include src)
target_link_libraries(brazen_objects PUBLIC OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)

# Adds the C files of these folders under src/, and embeds their kernel files.
function(brazen_add_folders)
  foreach(folder ${ARGN})
    set(at ${PROJECT_SOURCE_DIR}/src/${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${at}/*.c)
    file(GLOB kernels CONFIGURE_DEPENDS ${at}/*.cl ${at}/*.cu ${at}/*.cuh ${at}/*formulas.h
      ${at}/rnn_values.h)
    target_sources(brazen_objects PRIVATE ${sources})
    foreach(kernel ${kernels})
      get_filename_component(name ${kernel} NAME)
      set(embedded ${PROJECT_BINARY_DIR}/embedded/${name}.c)
      add_custom_command(
        OUTPUT ${embedded}
        COMMAND ${CMAKE_COMMAND} -DFROM=${kernel} -DTO=${embedded}
                -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        DEPENDS ${kernel} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        COMMENT "Embedding ${name}")
      target_sources(brazen_objects PRIVATE ${embedded})
    endforeach()
  endforeach()
endfunction()

brazen_add_folders(core math plan ops f64 jit jit/prelude)
include(cmake/runtimes.cmake)
include(cmake/gpu.cmake)
include(cmake/cpu.cmake)

add_library(brazen SHARED $<TARGET_OBJECTS:brazen_objects>)
add_library(brazen_static STATIC $<TARGET_OBJECTS:brazen_objects>)
add_library(brazen::brazen ALIAS brazen)
add_library(brazen::static ALIAS brazen_static)

# Once installed they are named plainly, since a C++ project has no OpenMP::OpenMP_C.
set(system_libraries ${OpenMP_C_LIB_NAMES} pthread ${CMAKE_DL_LIBS} m)
list(REMOVE_DUPLICATES system_libraries)
foreach(library brazen brazen_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE
    "$<BUILD_INTERFACE:OpenMP::OpenMP_C;Threads::Threads;${CMAKE_DL_LIBS};m>")
endforeach()
target_link_libraries(brazen_static INTERFACE "$<INSTALL_INTERFACE:${system_libraries}>")
set_target_properties(brazen PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(brazen_static PROPERTIES OUTPUT_NAME brazen EXPORT_NAME static)
# libgomp crashes if it is unloaded while its threads live.
target_link_options(brazen PRIVATE LINKER:-z,nodelete)

# For the command and the tests, which also use internal headers.
add_library(brazen_internal INTERFACE)
target_include_directories(brazen_internal INTERFACE
  $<TARGET_PROPERTY:brazen_objects,INCLUDE_DIRECTORIES>)
target_link_libraries(brazen_internal INTERFACE brazen_static Threads::Threads m)
