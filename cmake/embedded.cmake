# The small binaries that the libraries carry within them, so that users install nothing.

# Builds `target`, and gives `library` a function `name` that returns its bytes.
function(cuprobe_embed library target name)
  target_include_directories(${target} PRIVATE "${root}/include" "${root}/src")
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_options(${target} PRIVATE -w)
  target_link_options(${target} PRIVATE -s LINKER:--as-needed)
  target_link_libraries(${target} PRIVATE ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON UNITY_BUILD OFF)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_COMMAND}" -DNAME=${name} "-DFILE=$<TARGET_FILE:${target}>"
      -DOUTPUT=${name}.cpp -P "${root}/cmake/embed.cmake"
    DEPENDS ${target}
    VERBATIM)
  target_sources(${library} PRIVATE ${name}.cpp)
endfunction()

# They must be able to load libcuda, even where the host's own programs are static.
string(REGEX REPLACE "(^| )--?static(-pie)?( |$)" " " CMAKE_EXE_LINKER_FLAGS "${CMAKE_EXE_LINKER_FLAGS}")
get_directory_property(link_options LINK_OPTIONS)
list(FILTER link_options EXCLUDE REGEX "^--?static(-pie)?$")
set_directory_properties(PROPERTIES LINK_OPTIONS "${link_options}")

function(cuprobe_embed_helper library)
  add_executable(cuprobe_helper
    "${root}/src/core/os/helper.cpp" "${root}/src/core/os/helper_main.cpp")
  target_compile_options(cuprobe_helper PRIVATE -Os)
  cuprobe_embed(${library} cuprobe_helper helper_program)
endfunction()

# As src/tool/watch/meson.build, which gives the reasons for these flags.
function(cuprobe_embed_watcher library)
  include(CheckIncludeFileCXX)
  check_include_file_cxx(gnu/libc-version.h CUPROBE_HAS_GLIBC)
  if(NOT CUPROBE_HAS_GLIBC OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    target_sources(${library} PRIVATE "${root}/src/tool/watch/absent.cpp")
    return()
  endif()
  add_library(cuprobe_watch MODULE "${root}/src/tool/unity/watcher.cpp")
  set(plain -fno-sanitize=all -fno-lto -fno-profile-arcs)
  target_compile_options(cuprobe_watch PRIVATE ${plain} -O2 -foptimize-sibling-calls
    -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS -U_GLIBCXX_DEBUG)
  target_link_options(cuprobe_watch PRIVATE ${plain} -nodefaultlibs
    "LINKER:--version-script=${root}/src/tool/watch/exports.map,-Bsymbolic-functions,-z,now")
  target_link_libraries(cuprobe_watch PRIVATE -lc -lgcc)
  set_target_properties(cuprobe_watch PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    INTERPROCEDURAL_OPTIMIZATION OFF)
  cuprobe_embed(${library} cuprobe_watch watch_library)
endfunction()
