# The static libraries alone, for FetchContent with `SOURCE_SUBDIR cmake`. The version and the
# fallbacks' pins are read from the Meson build.
cmake_minimum_required(VERSION 3.18...3.31)

get_filename_component(root "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)
file(STRINGS "${root}/meson.build" version REGEX "^  version: " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(cuprobe VERSION ${version} LANGUAGES C CXX)

option(CUPROBE_INSTALL "Install cuprobe's libraries, headers and CMake package" OFF)
string(TOLOWER "${CMAKE_SYSTEM_NAME}" system)
find_package(Threads REQUIRED)
include(dependencies.cmake)
include(embedded.cmake)
include(GNUInstallDirs)

# Further arguments are its sources, under src. Only the readers are worth optimising for speed.
function(cuprobe_library target name)
  list(TRANSFORM ARGN PREPEND "${root}/src/")
  add_library(${target} STATIC ${ARGN})
  add_library(cuprobe::${name} ALIAS ${target})
  list(FILTER ARGN EXCLUDE REGEX "/readers[.]cpp$")
  if(NOT MSVC)
    set_source_files_properties(${ARGN} PROPERTIES
      COMPILE_OPTIONS "$<$<CONFIG:Release>:-Os>;$<$<CONFIG:RelWithDebInfo>:-Os>")
  endif()

  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${root}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
    PRIVATE "${root}/src")
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_compile_definitions(${target} PRIVATE CUPROBE_STATIC)
  # The host's flags are inherited, so its choice of warnings and exceptions must not break us.
  if(MSVC)
    target_compile_options(${target} PRIVATE /w /EHsc /utf-8)
  else()
    target_compile_options(${target} PRIVATE -w -fexceptions -ffunction-sections -fdata-sections)
  endif()
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    CXX_STANDARD 17
    UNITY_BUILD OFF
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  cuprobe_use(${target} nlohmann_json nlohmann/json.hpp include)
endfunction()

cuprobe_find_spdlog(spdlog_folders)
if(spdlog_folders)
  set(log_writer log_spdlog)
else()
  set(log_writer log_plain)
endif()
cuprobe_library(cuprobe cuprobe
  core/unity/probe.cpp core/unity/readers.cpp core/unity/verdicts.cpp core/unity/reports.cpp
  core/base/${log_writer}.cpp)
add_library(cuprobe::static ALIAS cuprobe)
target_include_directories(cuprobe SYSTEM PRIVATE ${spdlog_folders})
if(CUPROBE_fmt_INCLUDE)
  target_compile_definitions(cuprobe PRIVATE SPDLOG_FMT_EXTERNAL)
endif()
target_link_libraries(cuprobe PRIVATE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
cuprobe_use(cuprobe zstd zstd.h lib common/*.c decompress/*.c)
cuprobe_use(cuprobe lz4 lz4.h lib lz4.c)
if(system STREQUAL "linux")
  cuprobe_embed_helper(cuprobe)
endif()

# The survey library is built only for a host that links it, or installs it.
cuprobe_library(cuprobe_survey survey tool/unity/readers.cpp tool/unity/inputs.cpp tool/unity/rules.cpp tool/unity/reports.cpp)
add_library(cuprobe::survey_static ALIAS cuprobe_survey)
target_link_libraries(cuprobe_survey PUBLIC cuprobe)
cuprobe_embed_watcher(cuprobe_survey)
cuprobe_find(archive archive.h)
cuprobe_find(z zlib.h LIBRARY)
cuprobe_find(isal isa-l/igzip_lib.h)
if(CUPROBE_archive_INCLUDE AND CUPROBE_z_LIBRARY)
  target_sources(cuprobe_survey PRIVATE "${root}/src/tool/unpack/libarchive_loaded.cpp")
  target_compile_definitions(cuprobe_survey PRIVATE CUPROBE_WITH_ARCHIVES)
  target_include_directories(cuprobe_survey SYSTEM PRIVATE "${CUPROBE_archive_INCLUDE}")
  cuprobe_link_found(cuprobe_survey z)
  if(CUPROBE_isal_INCLUDE)
    target_compile_definitions(cuprobe_survey PRIVATE CUPROBE_WITH_ISAL)
    target_include_directories(cuprobe_survey SYSTEM PRIVATE "${CUPROBE_isal_INCLUDE}")
  endif()
endif()

# CMake lets a host export its own static library only if ours is exported too. So the rules are
# always there, and CUPROBE_INSTALL says whether a plain install runs them.
set(when COMPONENT cuprobe)
if(NOT CUPROBE_INSTALL)
  list(APPEND when EXCLUDE_FROM_ALL)
  set_target_properties(cuprobe_survey PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/cuprobe")
set(VERSION ${version})
configure_file("${root}/src/packaging/cuprobe-config-version.cmake.in" cuprobeConfigVersion.cmake @ONLY)
install(TARGETS cuprobe cuprobe_survey EXPORT cuprobe ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${when})
install(DIRECTORY "${root}/include/cuprobe" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" ${when})
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cuprobeConfigVersion.cmake" DESTINATION "${package}" ${when})
install(EXPORT cuprobe NAMESPACE cuprobe:: FILE cuprobeConfig.cmake DESTINATION "${package}" ${when})
export(EXPORT cuprobe NAMESPACE cuprobe:: FILE cuprobeConfig.cmake)
