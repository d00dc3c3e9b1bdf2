# The headers alone, and nothing to install.
project('spdlog', version: '1.17.0')

spdlog_dep = declare_dependency(include_directories: 'include',
  variables: {'includedir': meson.current_source_dir() / 'include'})
