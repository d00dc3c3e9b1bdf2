cli11 = dependency('CLI11', include_type: 'system')
console = '../console' / (is_windows ? 'windows' : 'posix')
cli_code = static_library('cuprobe_cli', '../unity/command.cpp', 'command_line.cpp',
  console + '.cpp', console + '_files.cpp', console + '_signals.cpp',
  cpp_args: compile_args,
  dependencies: [cli11, system_deps],
  override_options: cold,
  kwargs: settings,
)

# Loading the C++ runtime takes a tenth of a typical scan, and ties a copy to its version.
static_runtime = is_windows and is_standalone ? ['-static'] : ['-static-libstdc++', '-static-libgcc']
if get_option('b_sanitize') != 'none' or not cpp.has_multi_link_arguments(static_runtime)
  static_runtime = []
endif

# The wheel for Linux has a launcher in place of this. On Windows, pipx and uv would copy a launcher
# away from its library.
program_settings = {
  'link_args': [unused_code_args, static_runtime, is_wheel ? '-s' : []],
  'include_directories': [public_headers, private_headers],
  'override_options': cold,
  'build_by_default': is_windows or not is_wheel,
  'install': is_top and (is_windows or not is_wheel),
}

# The libraries are linked in, so the command runs from any prefix, or copied by itself.
cli = executable('cuprobe', 'main.cpp',
  link_with: cli_code,
  dependencies: [linked_archive_dep, survey_static_dep],
  kwargs: program_settings,
)
if is_windows
  helper_source = files('../../core/os/windows_helper.cpp')
  executable('cuprobe-helper', helper_source, kwargs: program_settings)
endif
meson.override_find_program('cuprobe', cli)
