# For test_windows.py.
executable('host', 'host.cpp', objects: plugin_code, dependencies: cuprobe_dep)
