# The survey library: folders, packages, images and the gate, above the loader library.
survey_args = compile_args
survey_deps = [system_deps]
survey_private_libs = []

# Of libarchive and ISA-L only the headers: each is loaded when a package first needs it.
libarchive = dependency('libarchive', version: '>=3.4.0', required: get_option('archives'))
zlib = dependency('zlib', kwargs: codec_options,
  required: get_option('archives').disable_auto_if(not libarchive.found()))
has_archives = libarchive.found() and zlib.found()
has_isal = has_archives and cpp.has_header('isa-l/igzip_lib.h')
if has_archives
  survey_args += '-DCUPROBE_WITH_ARCHIVES'
  survey_deps += [libarchive.partial_dependency(includes: true, compile_args: true), zlib]
  survey_private_libs += '-lz'
endif
if has_isal
  survey_args += '-DCUPROBE_WITH_ISAL'
endif

survey_readers = static_library('cuprobe_survey_readers', 'unity/readers.cpp',
  cpp_args: survey_args,
  dependencies: survey_deps,
  override_options: hot,
  build_by_default: false,
  kwargs: settings,
)
# libarchive_loaded.cpp is an object of its own, so that libarchive_linked.cpp can take its place.
survey_static_lib = static_library('cuprobe_survey', 'unity/inputs.cpp', 'unity/rules.cpp', 'unity/reports.cpp',
  watch_source, has_archives ? 'unpack/libarchive_loaded.cpp' : [],
  objects: survey_readers.extract_all_objects(recursive: false),
  cpp_args: survey_args,
  dependencies: [json_dep, survey_deps],
  override_options: cold,
  build_by_default: false,
  install: installs_static,
  kwargs: settings,
)

# No library exports a private name, so this one holds the loader library, and answers in its place.
survey_shared_lib = shared_library('cuprobe_survey',
  objects: [
    static_lib.extract_all_objects(recursive: true),
    survey_static_lib.extract_all_objects(recursive: true),
  ],
  dependencies: [codec_deps, survey_deps],
  kwargs: shared_settings,
)

survey_static_dep = declare_dependency(link_with: survey_static_lib, dependencies: cuprobe_static_dep)
survey_dep = survey_static_dep
if library_kind != 'static'
  survey_dep = declare_dependency(include_directories: public_headers, link_with: survey_shared_lib)
endif
meson.override_dependency('cuprobe-survey', survey_dep)
