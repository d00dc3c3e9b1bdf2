# The library that `run` preloads. It goes into other people's programs, so it is built the same
# whatever this build's options are, and needs glibc alone. `watch_source` embeds it.
watch_source = files('absent.cpp')
if (host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
    or not cpp.has_header('gnu/libc-version.h'))
  subdir_done()
endif

watch_args = ['-fno-sanitize=all', '-fno-lto', '-fno-profile-arcs']
watch_library = shared_module('cuprobe_watch', '../unity/watcher.cpp',
  include_directories: private_headers,
  # Our dlsym and dlopen must end in a tail call.
  cpp_args: watch_args + ['-O2', '-foptimize-sibling-calls', '-fno-exceptions', '-fno-rtti',
    '-U_GLIBCXX_ASSERTIONS', '-U_GLIBCXX_DEBUG'],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: watch_args + [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,-Bsymbolic-functions,-z,now', '-s', '-nodefaultlibs', '-ldl', '-lc', '-lgcc',
  ],
  link_depends: 'exports.map',
  build_by_default: false,
  override_options: ['cpp_std=c++17', 'unity=off', 'b_sanitize=none', 'b_coverage=false',
    'b_lto=false', 'b_pgo=off'],
)
watch_source = custom_target('watch_library.cpp',
  input: watch_library,
  output: 'watch_library.cpp',
  command: [embed, 'watch_library', '@INPUT@', '@OUTPUT@'],
)
