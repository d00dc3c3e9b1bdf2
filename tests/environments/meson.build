# The command with one function replaced. The real read_inputs() is compiled under another name, so
# that the one in replay.cpp can call it and then add the recorded facts.
disk_reader = static_library('disk_reader', '../../src/tool/unity/inputs.cpp',
  cpp_args: [survey_args, '-Dread_inputs=read_inputs_from_disk'],
  include_directories: [public_headers, private_headers],
  dependencies: [json_dep, survey_deps],
  override_options: 'optimization=0',
)
replay = executable('replay', 'replay.cpp', '../wheels/code_outline.cpp',
  include_directories: private_headers,
  link_whole: disk_reader,
  link_with: cli_code,
  dependencies: survey_static_dep,
)
