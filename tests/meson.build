subdir('bench')
if get_option('fuzzers')
  subdir('fuzz')
endif

# Debian's doctest has no pkg-config file, so without CMake only its header shows it.
wants_wrap = get_option('wrap_mode') == 'forcefallback' or 'doctest' in get_option('force_fallback_for')
if not wants_wrap and cpp.has_header_symbol('doctest/doctest.h', 'doctest::Contains')
  doctest_dep = declare_dependency()
else
  doctest_dep = dependency('doctest', version: '>=2.4.9', include_type: 'system',
    required: tests_option, allow_fallback: true)
endif
if not doctest_dep.found()
  subdir_done()
endif

fixtures = meson.current_source_dir() / 'fixtures'
is_linux = host_machine.system() == 'linux'
is_windows = host_machine.system() == 'windows'
subdir('fake_driver')

plugin = shared_module('plugin', is_windows ? 'helpers/windows/plugin.cpp' : 'helpers/plugin.cpp',
  cpp_args: '-DEMBEDDED_FATBIN="@0@"'.format(fixtures / 'selection/images/compute_80-13.0.fatbin'),
  override_options: 'b_sanitize=none',  # Python loads it too.
)

test_settings = {
  'cpp_args': [
    '-DCUPROBE_FIXTURES="@0@"'.format(fixtures),
    '-DCUPROBE_FAKE_DRIVERS="@0@"'.format(fake_driver_dir),
    '-DCUPROBE_PLUGIN="@0@"'.format(plugin.full_path()),
    '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
    '-Wno-missing-field-initializers',
    meson.is_cross_build() and host_machine.cpu_family() != build_machine.cpu_family() ? '-DCUPROBE_IS_EMULATED' : [],
  ],
  # They compile much faster unoptimised, and with doctest's header read once for each program.
  'override_options': ['optimization=0', 'unity=on', 'unity_size=60'],
}
helpers = static_library('helpers',
  'helpers/builder.cpp',
  'helpers/fake_machine.cpp',
  'helpers/files.cpp',
  'helpers/main.cpp',
  is_windows ? 'helpers/windows/system.cpp' : 'helpers/posix/system.cpp',
  include_directories: [public_headers, private_headers],
  dependencies: [doctest_dep, json_dep, codec_deps, system_deps],
  kwargs: test_settings,
)

subdir('core')
if is_windows
  subdir('platform')
endif
if survey_option.allowed()
  subdir('tool')
endif

# Whatever runs the command or a compiler is tested from Python.
if not cli_option.allowed() or not is_top or meson.is_cross_build()
  subdir_done()
endif
foreach name : ['python3', '/usr/bin/python3']
  python = import('python').find_installation(name, modules: ['pytest', 'jsonschema'], required: false)
  if python.found()
    break
  endif
endforeach
outline = executable('outline', 'wheels/outline.cpp', 'wheels/code_outline.cpp',
  include_directories: private_headers,
  dependencies: survey_static_dep,
)
subdir('environments')
foreach name : ['cli', 'docs', 'environments', 'hosts', 'python', 'wheels', 'toolkit', 'gpu']
  if python.found()
    test(name, python, args: ['-m', 'pytest', meson.current_source_dir() / name], suite: name,
      env: {
        'CUPROBE_BUILD_DIR': meson.project_build_root(),
        'CUPROBE_HAS_ARCHIVES': has_archives.to_string(),
        'PYTHONDONTWRITEBYTECODE': '1',
      },
      depends: [cli, outline, replay, shared_lib, survey_shared_lib, get_variable('wheel_lib', []), fake_drivers, plugin],
      timeout: 1800, priority: 1)
  else
    test(name, find_program('sh'), suite: name,
      args: ['-c', 'echo "SKIPPED needs the Python packages pytest and jsonschema"; exit 77'])
  endif
endforeach

# The real pip and uv take the advice, against local indexes.
if python.found()
  test('advice', python, args: ['-m', 'pytest', meson.current_source_dir() / 'advice'],
    suite: 'advice',
    env: {'CUPROBE_BUILD_DIR': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [cli, fake_drivers, plugin],
    timeout: 1800, priority: 1)
endif
