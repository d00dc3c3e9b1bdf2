cli11 = dependency('CLI11', include_type: 'system')
cli_code = static_library('cuprobe_cli', '../unity/command.cpp', 'command_line.cpp',
  is_windows ? '../console/windows.cpp' : '../console/posix.cpp',
  cpp_args: compile_args,
  dependencies: [cli11, system_deps],
  override_options: cold,
  kwargs: settings,
)

# Loading the C++ runtime takes a tenth of a typical scan, and ties a copy to its version.
static_runtime = ['-static-libstdc++', '-static-libgcc']
if get_option('b_sanitize') != 'none' or not cpp.has_multi_link_arguments(static_runtime)
  static_runtime = []
endif

# The libraries are linked in, so the command runs from any prefix, or copied by itself.
cli = executable('cuprobe', 'main.cpp',
  link_with: cli_code,
  dependencies: [linked_archive_dep, survey_static_dep],
  link_args: [unused_code_args, static_runtime],
  include_directories: private_headers,
  override_options: cold,
  build_by_default: not is_wheel,
  install: is_top and not is_wheel,
)
meson.override_find_program('cuprobe', cli)
