library_test_sources += files(
  'altered_test.cpp',
  'hardware_test.cpp',
  'rules_test.cpp',
  'toolkit_test.cpp',
)
