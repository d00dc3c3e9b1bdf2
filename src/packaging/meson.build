# What an installed cuprobe offers to other builds. Every path in it is relative.
install_subdir('../../include/cuprobe', install_dir: get_option('includedir'))

if installs_static and installs_shared and host_machine.system() == 'linux'
  foreach archive : [static_lib] + (survey_option.allowed() ? [survey_static_lib] : [])
    meson.add_install_script('hide.py',
      get_option('prefix') / get_option('libdir') / fs.name(archive.full_path()))
  endforeach
endif

# What a static link needs. A codec from a wrap is inside the static library.
private_libs = host_machine.system() == 'darwin' ? ['-lc++'] : ['-lstdc++']
private_libs += host_machine.system() == 'linux' ? ['-lm', '-ldl', '-pthread'] : []
foreach codec : codec_deps
  if codec.type_name() != 'internal'
    private_libs += '-l' + codec.name().substring(3)
  endif
endforeach

# Without a shared library, every link is static.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'cuprobe',
  description: 'Names the GPU, and says whether embedded CUDA code runs on it',
  libraries: ['-L${libdir}', '-lcuprobe', installs_shared ? [] : private_libs],
  libraries_private: private_libs,
)
if survey_option.allowed()
  pkgconfig.generate(
    name: 'cuprobe-survey',
    description: 'Says whether the CUDA code in packages, folders and images runs on a GPU',
    libraries: ['-L${libdir}', '-lcuprobe_survey', installs_shared ? [] : survey_private_libs],
    libraries_private: survey_private_libs,
    # The shared library holds the loader library, and the static one does not.
    kwargs: {installs_shared ? 'requires_private' : 'requires': 'cuprobe = ' + meson.project_version()},
  )
endif

package = {
  'VERSION': meson.project_version(),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'HAS_SHARED': installs_shared.to_int(),
  'HAS_STATIC': installs_static.to_int(),
  'HAS_SURVEY': survey_option.allowed().to_int(),
  'SHARED_FILE': fs.name(shared_lib.full_path()),
  'SURVEY_SHARED_FILE': survey_option.allowed() ? fs.name(survey_shared_lib.full_path()) : '',
  'PRIVATE_LIBS': ';'.join(private_libs),
  'SURVEY_LIBS': ';'.join(get_variable('survey_private_libs', [])),
}
foreach name : ['cuprobe-config.cmake', 'cuprobe-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: package, format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'cuprobe')
endforeach
