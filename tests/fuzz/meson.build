foreach name : ['binary', 'image', 'saved', 'text']
  executable('fuzz_' + name, name + '.cpp', 'entry.cpp',
    include_directories: private_headers,
    dependencies: cuprobe_static_dep,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
