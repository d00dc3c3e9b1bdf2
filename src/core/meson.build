public_headers = include_directories('../../include')
private_headers = include_directories('..')

# Only the headers: json/parser.hpp compiles them under a name of our own.
nlohmann_json = dependency('nlohmann_json', include_type: 'system')
json_dep = nlohmann_json.partial_dependency(includes: true, compile_args: true)

# The same goes for base/log_spdlog.cpp, which says why.
spdlog = dependency('spdlog', version: '>=1.10.0', include_type: 'system')
spdlog_dep = spdlog.partial_dependency(includes: true, compile_args: true)

is_standalone = is_wheel or get_option('standalone_cli')
codec_options = is_standalone ? {'static': true} : {}
codec_deps = [
  dependency('libzstd', version: '>=1.4.0', kwargs: codec_options),
  dependency('liblz4', version: '>=1.9.3', kwargs: codec_options),
]
system_deps = [dependency('threads'), cpp.find_library('dl', required: false)]

is_windows = host_machine.system() == 'windows'
compile_args = cpp.get_supported_arguments(
  '-fexceptions',  # Used inside, whatever the host project has chosen.
  '-fsemantic-interposition',  # For base/shared_state.cpp. It is the default of GCC.
  '-Wno-subobject-linkage',  # It takes the files that a unit includes for headers.
)
# Level 1 is for a quick build. Sections, and GCC's collecting of garbage, each cost it a tenth.
compile_args += cpp.get_supported_arguments(get_option('optimization') == '1' ?
  '--param=ggc-min-heapsize=1048576' : ['-ffunction-sections', '-fdata-sections'])
if get_option('optimization') != '0'
  # GCC warns of optionals that are never read while they are empty.
  compile_args += cpp.get_supported_arguments('-Wno-maybe-uninitialized')
endif
settings = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}

# The files in `unity` include all the others, because most of a compiler's time goes into the
# standard headers. Only the readers are worth optimising for speed.
hot = ['cpp_std=c++17', 'cpp_eh=default', 'unity=off']
cold = hot + {'1': ['optimization=g'], '2': ['optimization=s'], '3': ['optimization=s']}.get(
  get_option('optimization'), [])

# One set of objects serves the static library and the shared one.
if library_kind == 'static' or (is_wheel and is_windows)
  compile_args += '-DCUPROBE_STATIC'
elif is_windows
  compile_args += '-DCUPROBE_BUILDING_DLL'
endif

embed = find_program('../packaging/embed.py')
embedded_helper = []
if host_machine.system() == 'linux'
  # The isolated probe executes this program, which needs libc alone. It takes the library's
  # sanitizer flags, since it loads the same fake drivers in tests.
  helper = executable('cuprobe-helper', 'os/helper.cpp', 'os/helper_main.cpp',
    include_directories: [public_headers, private_headers],
    dependencies: system_deps,
    link_args: ['-s', '-Wl,--as-needed'],
    override_options: hot + ['optimization=s', 'debug=false'],
    build_by_default: false,
  )
  embedded_helper = custom_target(input: helper, output: 'helper_program.cpp',
    command: [embed, 'helper_program', '@INPUT@', '@OUTPUT@'])
endif

exports = configure_file(input: '../exports.map', output: 'exports.map',
  configuration: {'ABI_VERSION': abi_version})
unused_code_args = cpp.first_supported_link_argument('-Wl,--gc-sections', '-Wl,-dead_strip')
shared_settings = {
  'link_args': unused_code_args + (host_machine.system() != 'linux' ? [] : [
    '-Wl,--version-script=' + meson.current_build_dir() / 'exports.map',
    '-Wl,--exclude-libs,ALL',
  ]),
  'link_depends': exports,
  'version': meson.project_version(),
  'soversion': abi_version,
  'build_by_default': installs_shared,
  'install': installs_shared,
}

readers = static_library('cuprobe_readers', 'unity/readers.cpp',
  cpp_args: compile_args,
  dependencies: codec_deps,
  override_options: hot,
  build_by_default: false,
  kwargs: settings,
)
static_lib = static_library('cuprobe', 'unity/probe.cpp', 'unity/verdicts.cpp', 'unity/reports.cpp',
  'base/log_spdlog.cpp', embedded_helper,
  objects: readers.extract_all_objects(recursive: false),
  cpp_args: compile_args,
  dependencies: [json_dep, spdlog_dep, codec_deps, system_deps],
  override_options: cold,
  install: installs_static,
  kwargs: settings,
)
shared_lib = shared_library('cuprobe',
  objects: static_lib.extract_all_objects(recursive: true),
  dependencies: codec_deps + system_deps,
  kwargs: shared_settings,
)

# Bindings from other languages open the C API by a name that stays the same. A binary that was
# linked to another release finds its symbols' version missing there, and is refused.
if installs_shared and host_machine.system() == 'linux'
  binding_name = 'libcuprobe.so.' + version_numbers[0]
  soname = 'libcuprobe.so.' + abi_version
  custom_target(output: binding_name, command: ['ln', '-sf', soname, '@OUTPUT@'],
    depends: shared_lib, build_by_default: true)
  install_symlink(binding_name, pointing_to: soname, install_dir: get_option('libdir'))
endif

cuprobe_static_dep = declare_dependency(include_directories: public_headers, link_with: static_lib)
cuprobe_dep = declare_dependency(include_directories: public_headers,
  link_with: library_kind == 'static' ? static_lib : shared_lib)
meson.override_dependency('cuprobe', cuprobe_dep)

# Where cuda.h is found, one more file compares our declarations with it. It holds no code.
toolkit_folders = []
if get_option('toolkit_include') != ''
  toolkit_folders += get_option('toolkit_include')
else
  nvcc = find_program('nvcc', required: false, native: true)
  if nvcc.found()
    toolkit_folders += fs.parent(nvcc.full_path()) / '..' / 'include'
  endif
  toolkit_folders += ['/usr/local/cuda/include', '/opt/cuda/include', '/usr/include']
endif
cuda_header = ''
foreach folder : get_option('abi_check').allowed() ? toolkit_folders : []
  header = folder / 'cuda.h'
  if fs.is_file(header) and cpp.has_header_symbol(header, 'cuModuleGetLoadingMode')
    cuda_header = header
    break
  endif
endforeach
if get_option('abi_check').require(cuda_header != '',
    error_message: 'no cuda.h of CUDA 11.7 or later was found; set toolkit_include').allowed()
  static_library('cuprobe_abi_check', 'nvidia/abi_check.cpp',
    cpp_args: compile_args + ['-DCUPROBE_CUDA_H="@0@"'.format(cuda_header)],
    override_options: cold,
    kwargs: settings,
  )
endif
