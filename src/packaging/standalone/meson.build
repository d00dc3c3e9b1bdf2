# libarchive and its codecs, to be linked into the standalone command or the wheel. Its pkg-config
# file also lists what only its other readers need, so the libraries are named here.
links_archive = false
linked_archive_dep = []
if not (is_standalone and has_archives)
  subdir_done()
endif

library_folder = libarchive.get_variable('libdir', default_value: '/usr/lib')
must_link = is_wheel and get_option('archives').enabled()
static_deps = []
foreach name : ['archive', 'lzma', 'bz2']
  static_deps += cpp.find_library(name, dirs: library_folder, static: true, required: must_link)
  if not static_deps[-1].found()
    warning('There is no lib@0@.a, so packages will need the system\'s libarchive.'.format(name))
    subdir_done()
  endif
endforeach

# Debian's libbz2.a refers to the standard streams in a way that only a program may. A shared library
# can take it once those names lead to a variable of its own.
bzip2_file = library_folder / 'libbz2.a'
bzip2_copy = []
if is_wheel and fs.is_file(bzip2_file)
  renames = []
  foreach stream : ['stdin', 'stdout', 'stderr']
    renames += '--redefine-sym=@0@=bzip2_@0@'.format(stream)
  endforeach
  bzip2_copy = custom_target(input: bzip2_file, output: 'libbz2.a',
    command: [find_program('objcopy'), renames, '@INPUT@', '@OUTPUT@'])
  static_deps = [static_deps[0], static_deps[1]]
endif

links_archive = true
linked_archive_dep = declare_dependency(
  sources: files('../../tool/unpack/static_symbols.cpp', '../../tool/unpack/libarchive_linked.cpp'),
  include_directories: private_headers,
  link_with: bzip2_copy,
  dependencies: [static_deps, codec_deps, survey_deps],
)
