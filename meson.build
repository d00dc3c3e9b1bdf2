project('cuprobe', 'cpp',
  version: '1.2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++17',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'default_library=both',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')

# No release is binary compatible with another minor version, so the sonames carry both numbers.
version_numbers = meson.project_version().split('.')
abi_version = version_numbers[0] + '.' + version_numbers[1]

# As a subproject, only the libraries that the host uses are built.
is_top = not meson.is_subproject()
is_wheel = get_option('wheel')
survey_option = get_option('survey')
cli_option = get_option('cli').disable_auto_if(not is_top).require(survey_option.allowed(),
  error_message: 'the command needs the survey library')
tests_option = get_option('tests').disable_auto_if(not is_top)
has_python_module = is_top and cli_option.allowed() and host_machine.system() in ['linux', 'windows']
if is_wheel and not has_python_module
  error('The wheel is for Linux and Windows only, and needs the command.')
endif

# A subproject is static unless it is asked to be shared. The wheel has a library of its own.
library_kind = get_option('default_library')
if is_wheel
  library_kind = 'shared'
elif not is_top and library_kind == 'both'
  library_kind = 'static'
endif
installs_static = is_top and library_kind != 'shared'
installs_shared = not is_wheel and library_kind != 'static'

subdir('src/core')
if survey_option.allowed()
  subdir('src/tool/watch')
  subdir('src/tool')
endif
if cli_option.allowed()
  subdir('src/packaging/standalone')
  subdir('src/tool/cli')
endif
if has_python_module
  subdir('src/tool/python')
endif
if is_top and not is_wheel
  subdir('src/packaging')
endif
if tests_option.allowed()
  subdir('tests')
endif
