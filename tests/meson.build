doctest_dep = dependency('doctest', version: '>=2.4.9', include_type: 'system',
  required: tests_option, allow_fallback: true)
if not doctest_dep.found()
  subdir_done()
endif

fixtures = meson.current_source_dir() / 'fixtures'
subdir('fake_driver')

plugin = shared_module('plugin', 'helpers/plugin.cpp',
  cpp_args: '-DEMBEDDED_FATBIN="@0@"'.format(fixtures / 'selection/images/compute_80-13.0.fatbin'),
)

library_tests = executable('library_tests',
  'arch/names_test.cpp',
  'binary/damage_test.cpp',
  'binary/property_test.cpp',
  'binary/samples_test.cpp',
  'capi/capi_test.cpp',
  'compat/hardware_test.cpp',
  'compat/rules_test.cpp',
  'driver/probe_test.cpp',
  'helpers/builder.cpp',
  'helpers/fake_machine.cpp',
  'helpers/files.cpp',
  'helpers/main.cpp',
  'report/saved_test.cpp',
  'support/text_test.cpp',
  'tasks/answers_test.cpp',
  'tasks/isolated_test.cpp',
  'tasks/process_test.cpp',
  cpp_args: [
    '-DCUPROBE_FIXTURES="@0@"'.format(fixtures),
    '-DCUPROBE_FAKE_DRIVERS="@0@"'.format(fake_driver_dir),
    '-DCUPROBE_PLUGIN="@0@"'.format(plugin.full_path()),
    '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
    '-Wno-missing-field-initializers',
  ],
  dependencies: [cuprobe_dep, doctest_dep, json_dep, codec_deps, system_deps],
  override_options: 'optimization=0',  # They compile three times as fast.
)

foreach name : ['arch', 'binary', 'capi', 'compat', 'driver', 'isolated', 'report', 'support', 'tasks']
  test(name, library_tests, args: '--test-suite=' + name, suite: 'library',
    depends: [fake_drivers, plugin], timeout: 300)
endforeach
