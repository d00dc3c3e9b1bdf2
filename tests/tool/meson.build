# The tool's tests, in the folders of src/tool. Each folder is a suite of one program. Whatever
# reads the disk is tested through the command, in tests/cli.
tool_tests = executable('tool_tests',
  'advice/advice_test.cpp',
  'base/glob_test.cpp',
  'base/location_test.cpp',
  'base/requirement_test.cpp',
  'baseline/matching_test.cpp',
  'rules/causes_test.cpp',
  'rules/code_test.cpp',
  'rules/compilers_test.cpp',
  'rules/conclusion_test.cpp',
  'rules/distributions_test.cpp',
  'rules/extensions_test.cpp',
  'rules/libraries_test.cpp',
  'rules/rules_test.cpp',
  include_directories: [private_headers, include_directories('..')],
  dependencies: [survey_static_dep, doctest_dep],
  link_with: helpers,
  kwargs: test_settings,
)
# The made-up environments are for Linux, so on Windows they could not be this machine's own.
foreach folder : ['base', 'baseline'] + (is_windows ? [] : ['advice', 'rules'])
  test('tool_' + folder, tool_tests, args: '--test-suite=' + folder, suite: 'library')
endforeach
