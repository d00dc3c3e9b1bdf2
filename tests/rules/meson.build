# The rules are functions of a Survey, so these tests make one and read nothing.
rules_test = executable('rules_test', 'survey_rules_test.cpp',
  include_directories: [private_headers, include_directories('..')],
  dependencies: [survey_static_dep, doctest_dep],
  link_with: helpers,
  kwargs: test_settings,
)
test('rules', rules_test, suite: 'library')
