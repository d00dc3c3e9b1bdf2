# The loader library's tests, in the folders of src/core. Each folder is a suite of one program.
core_test_sources = files(
  'base/log_test.cpp',
  'base/paths_test.cpp',
  'base/text_test.cpp',
  'binary/damage_test.cpp',
  'binary/embedded_test.cpp',
  'binary/hosts_test.cpp',
  'binary/property_test.cpp',
  'binary/samples_test.cpp',
  'binary/stream_test.cpp',
  'capi/capi_test.cpp',
  'compat/altered_test.cpp',
  'compat/hardware_test.cpp',
  'compat/rules_test.cpp',
  'compat/toolkit_test.cpp',
  'driver/probe_test.cpp',
  'json/gathered_test.cpp',
  'json/saved_test.cpp',
  'ldso/musl_search_test.cpp',
  'nvidia/names_test.cpp',
  'os/files_test.cpp',
  'process/answers_test.cpp',
  'process/process_test.cpp',
)
core_test_needs = [fake_drivers, plugin]
core_test_args = test_settings['cpp_args']
if is_linux
  core_test_sources += files('driver/isolated_test.cpp', 'driver/stress_test.cpp', 'os/linux_test.cpp')
  core_test_needs += shared_module('hooked', '../helpers/posix/hooked.cpp')
elif is_windows
  core_test_sources += files('os/windows_test.cpp')
  plugin_code = plugin.extract_all_objects(recursive: false)
  subdir('os/dlls')
  core_test_needs += dependent_dll
  core_test_args += '-DCUPROBE_DEPENDENT_DLL="@0@"'.format(dependent_dll.full_path())
endif

# They reach private calls, so they link the static library.
core_test_settings = test_settings + {
  'cpp_args': core_test_args,
  'include_directories': [private_headers, include_directories('..')],
  'dependencies': [cuprobe_static_dep, doctest_dep, json_dep],
  'link_with': helpers,
}
core_tests = executable('core_tests', core_test_sources, kwargs: core_test_settings)
foreach folder : 'base binary capi compat driver json ldso nvidia os process'.split()
  test(folder, core_tests, args: '--test-suite=' + folder, suite: 'library',
    depends: core_test_needs, timeout: 300)
endforeach

if is_linux
  known_places_test = executable('known_places_test', 'driver/known_places_test.cpp',
    kwargs: core_test_settings)
  test('known_places', known_places_test, suite: 'library', depends: fake_drivers)
endif
