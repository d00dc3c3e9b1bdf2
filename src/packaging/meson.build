# What an installed cuprobe offers to other builds. Every path in it is relative.
install_subdir('../../include/cuprobe', install_dir: get_option('includedir'))

# A codec from a wrap is inside the static library. By file name, one from the system is found
# without its development package.
private_libs = ['-lstdc++', '-lm', '-ldl', '-pthread']
foreach codec : codec_deps
  if codec.type_name() != 'internal'
    private_libs += '-l:@0@.so.1'.format(codec.name())
  endif
endforeach

import('pkgconfig').generate(
  name: 'cuprobe',
  description: 'Names the GPU, and says whether embedded CUDA code runs on it',
  libraries: ['-L${libdir}', '-lcuprobe'],
  libraries_private: private_libs,
)

libdir = get_option('prefix') / get_option('libdir')
package = {
  'VERSION': meson.project_version(),
  'MAJOR': meson.project_version().split('.')[0],
  'LIBDIR': libdir,
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'PRIVATE_LIBS': ';'.join(private_libs),
}
foreach name : ['cuprobe-config.cmake', 'cuprobe-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: package, format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'cuprobe')
endforeach
