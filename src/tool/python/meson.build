# The wheel. One library holds both of ours and the command, for the Python module and for a small
# launcher alike. The tests of the module load that library too, so every build can make it.
wheel_exports = meson.current_source_dir() / 'exports.map'
wheel_runtime = is_windows ? '-static' : '-static-libstdc++'
wheel_lib = shared_library('cuprobe-' + meson.project_version(), 'entry.cpp',
  objects: cli_code.extract_all_objects(recursive: true),
  include_directories: private_headers,
  dependencies: [linked_archive_dep, survey_static_dep],
  link_args: [
    '-Wl,--version-script=' + wheel_exports,
    # These bring in the objects that hold the C API.
    '-Wl,--undefined=cuprobe_probe,--undefined=cuprobe_check',
    unused_code_args,
    is_wheel ? [wheel_runtime, '-s'] : [],
  ],
  link_depends: wheel_exports,
  # For ISA-L. Which of these meson-python keeps depends on its version.
  build_rpath: is_windows ? '' : '$ORIGIN',
  install_rpath: is_windows ? '' : '$ORIGIN',
  override_options: cold,
  build_by_default: is_wheel,
  install: is_wheel,
  install_dir: get_option('libdir'),
)
if not is_wheel
  subdir_done()
endif

if is_windows
  executable('cuprobe-helper', helper_source, install_dir: get_option('libdir'), kwargs: program_settings)
else
  executable('cuprobe', '../console/wheel_launcher.cpp',
    cpp_args: '-DCUPROBE_WHEEL_LIBRARY="@0@"'.format(fs.name(wheel_lib.full_path())),
    dependencies: system_deps,
    link_args: ['-s', '-Wl,--as-needed'],
    install: true,
  )
endif

python = import('python').find_installation()
python.install_sources(
  'cuprobe/__init__.py',
  'cuprobe/__main__.py',
  'cuprobe/_capability.py',
  'cuprobe/_environment.py',
  'cuprobe/_errors.py',
  'cuprobe/_native.py',
  'cuprobe/_records.py',
  'cuprobe/_requests.py',
  'cuprobe/_worker.py',
  'cuprobe/py.typed',
  subdir: 'cuprobe',
)

# Each library within the wheel: how it was found, and a header by which to trace its notice.
built_in = {
  'nlohmann_json': [nlohmann_json, 'nlohmann/json.hpp'],
  'spdlog': [spdlog, 'spdlog/logger.h'],
  'CLI11': [cli11, 'CLI/CLI.hpp'],
  'zstd': [codec_deps[0], 'zstd.h'],
  'LZ4': [codec_deps[1], 'lz4.h'],
}
# Distributions take fmt out of spdlog. Where it is within, spdlog's notice names it.
if not cpp.has_header('spdlog/fmt/bundled/format.h', dependencies: spdlog_dep)
  built_in += {'fmt': [spdlog, 'fmt/format.h']}
endif
if has_archives
  built_in += {'zlib': [zlib, 'zlib.h']}
endif
if links_archive
  built_in += {
    'libarchive': [libarchive, 'archive.h'],
    'xz': [libarchive, 'lzma.h'],
    'bzip2': [libarchive, 'bzlib.h'],
  }
endif

# Distributions have no static ISA-L, so a copy of the shared one lies beside our library.
isal = dependency('libisal', required: false)
isal_file = isal.found() ? isal.get_variable('libdir', default_value: '') / 'libisal.so.2' : ''
if has_isal and fs.is_file(isal_file)
  fs.copyfile(isal_file, install: true, install_dir: get_option('libdir'), install_tag: 'runtime')
  built_in += {'ISA-L': [isal, 'isa-l/igzip_lib.h']}
endif

notice_args = []
foreach name, row : built_in
  folder = row[0].get_variable('includedir', default_value: '/usr/include')
  notice_args += '@0@=@1@'.format(name, folder / row[1])
endforeach
if is_windows
  runtime = run_command(cpp.cmd_array(), '-print-file-name=libwinpthread.a', check: true)
  notice_args += 'mingw-w64=' + runtime.stdout().strip()
endif
custom_target(output: 'NOTICES.txt',
  command: [python, files('../../packaging/notices.py'), '@OUTPUT@', notice_args],
  install: true,
  install_dir: python.get_install_dir() / 'cuprobe',
  install_tag: 'runtime',
)
