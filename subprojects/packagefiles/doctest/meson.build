# The headers alone, and nothing to install.
project('doctest', version: '2.4.12')

doctest_dep = declare_dependency(include_directories: '.')
