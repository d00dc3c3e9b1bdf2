# Takes each dependency from the system, or else from the archive that its wrap pins.

# Sets CUPROBE_<name>_INCLUDE to the folder that holds `header`, if there is one. With a third
# argument, also sets CUPROBE_<name>_LIBRARY.
function(cuprobe_find name header)
  # CMake searches /usr even for a compiler with a sysroot, which cannot use what is there.
  if(NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES AND NOT APPLE)
    list(APPEND CMAKE_IGNORE_PATH /usr/include /usr/local/include)
  endif()
  # Conda's compilers have their libraries beside them, and need not have been activated.
  get_filename_component(beside_compiler "${CMAKE_CXX_COMPILER}/../../include" ABSOLUTE)
  find_path(CUPROBE_${name}_INCLUDE ${header}
    PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} "${beside_compiler}")
  if(ARGN AND CUPROBE_${name}_INCLUDE)
    find_library(CUPROBE_${name}_LIBRARY ${name} HINTS "${CUPROBE_${name}_INCLUDE}/../lib")
  endif()
endfunction()

# Sets `result` to the folders of spdlog's headers and of fmt's. It is left empty where the host has
# no spdlog of version 1.10 or later, since the log can do without.
function(cuprobe_find_spdlog result)
  set(${result} "" PARENT_SCOPE)
  cuprobe_find(spdlog spdlog/version.h)
  if(NOT CUPROBE_spdlog_INCLUDE)
    return()
  endif()
  file(STRINGS "${CUPROBE_spdlog_INCLUDE}/spdlog/version.h" is_too_old REGEX "_VER_MINOR [0-9]$")
  if(is_too_old)
    return()
  endif()
  # Distributions take fmt out of spdlog.
  if(EXISTS "${CUPROBE_spdlog_INCLUDE}/spdlog/fmt/bundled/format.h")
    set(${result} "${CUPROBE_spdlog_INCLUDE}" PARENT_SCOPE)
    return()
  endif()
  cuprobe_find(fmt fmt/format.h)
  if(CUPROBE_fmt_INCLUDE)
    set(${result} "${CUPROBE_spdlog_INCLUDE}" "${CUPROBE_fmt_INCLUDE}" PARENT_SCOPE)
  endif()
endfunction()

function(cuprobe_link_found target name)
  target_include_directories(${target} SYSTEM PRIVATE "${CUPROBE_${name}_INCLUDE}")
  # By name where the linker looks anyway, so that a host may link with -static.
  get_filename_component(folder "${CUPROBE_${name}_LIBRARY}" DIRECTORY)
  if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    target_link_libraries(${target} PRIVATE -l${name})
  else()
    target_link_libraries(${target} PRIVATE ${CUPROBE_${name}_LIBRARY})
  endif()
endfunction()

# Sets `result` to the folder of the unpacked archive. One in Meson's package cache saves the download.
function(cuprobe_fetch name result)
  foreach(key url hash filename)
    file(STRINGS "${root}/subprojects/${name}.wrap" ${key} REGEX "^source_${key} = ")
    string(REPLACE "source_${key} = " "" ${key} "${${key}}")
  endforeach()
  if(EXISTS "${root}/subprojects/packagecache/${filename}")
    set(url "${root}/subprojects/packagecache/${filename}")
  endif()
  include(FetchContent)
  FetchContent_Declare(cuprobe_${name} URL "${url}" URL_HASH SHA256=${hash} SOURCE_SUBDIR no-build)
  FetchContent_MakeAvailable(cuprobe_${name})
  FetchContent_GetProperties(cuprobe_${name})
  set(${result} "${cuprobe_${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# `folder` holds the dependency's headers in its archive. Any further arguments are its sources there.
function(cuprobe_use target name header folder)
  cuprobe_find(${name} ${header} ${ARGN})
  if(CUPROBE_${name}_INCLUDE AND (CUPROBE_${name}_LIBRARY OR NOT ARGN))
    cuprobe_link_found(${target} ${name})
    return()
  endif()

  cuprobe_fetch(${name} fetched)
  target_include_directories(${target} PRIVATE "${fetched}/${folder}")
  foreach(pattern ${ARGN})
    file(GLOB more "${fetched}/${folder}/${pattern}")
    target_sources(${target} PRIVATE ${more})
    set_source_files_properties(${more} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
      "ZSTD_DISABLE_ASM;ZSTDLIB_VISIBLE=;ZSTDERRORLIB_VISIBLE=;LZ4LIB_VISIBILITY=")
  endforeach()
endfunction()
