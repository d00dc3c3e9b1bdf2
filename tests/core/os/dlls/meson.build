# In a folder of their own, since Windows would find a DLL that lay beside the tests' program.
kernels_dll = shared_library('kernels', objects: plugin_code)
dependent_dll = shared_module('dependent', '../dependent_dll.cpp', link_with: kernels_dll,
  link_args: '-s')
