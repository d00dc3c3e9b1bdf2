// Lists the watched calls of the driver. A row has the symbol, its action, the argument that is its
// subject, and the argument that is its text.
//
// The subject is the code of a load, or the handle of a lookup. The text is the path of a load, or
// the name of a lookup. Both count arguments from 0. cuGetProcAddress takes names without "_v2",
// so each such call has two rows.
CUPROBE_WATCHED(cuInit, initialise, kAbsent, kAbsent)
CUPROBE_WATCHED(cuGetProcAddress, find_call, 1, 0)
CUPROBE_WATCHED(cuGetProcAddress_v2, find_call, 1, 0)
CUPROBE_WATCHED(cuModuleLoad, load_module, kAbsent, 1)
CUPROBE_WATCHED(cuModuleLoadData, load_module, 1, kAbsent)
CUPROBE_WATCHED(cuModuleLoadDataEx, load_module, 1, kAbsent)
CUPROBE_WATCHED(cuModuleLoadFatBinary, load_module, 1, kAbsent)
CUPROBE_WATCHED(cuLibraryLoadData, load_library, 1, kAbsent)
CUPROBE_WATCHED(cuLibraryLoadFromFile, load_library, kAbsent, 1)
CUPROBE_WATCHED(cuLinkAddData, add_to_link, 2, kAbsent)
CUPROBE_WATCHED(cuLinkAddData_v2, add_to_link, 2, kAbsent)
CUPROBE_WATCHED(cuLinkAddFile, add_to_link, kAbsent, 2)
CUPROBE_WATCHED(cuLinkAddFile_v2, add_to_link, kAbsent, 2)
CUPROBE_WATCHED(cuLibraryGetModule, get_module, 1, kAbsent)
CUPROBE_WATCHED(cuLibraryGetKernel, get_kernel, 1, 2)
CUPROBE_WATCHED(cuModuleGetFunction, get_kernel, 1, 2)
CUPROBE_WATCHED(cuKernelGetFunction, get_function, 1, kAbsent)
CUPROBE_WATCHED(cuModuleGetGlobal, get_variable, 2, 3)
CUPROBE_WATCHED(cuModuleGetGlobal_v2, get_variable, 2, 3)
CUPROBE_WATCHED(cuLibraryGetGlobal, get_variable, 2, 3)
CUPROBE_WATCHED(cuLibraryGetManaged, get_variable, 2, 3)
CUPROBE_WATCHED(cuLibraryGetKernelCount, count_kernels, 1, kAbsent)
CUPROBE_WATCHED(cuLibraryEnumerateKernels, list_kernels, 2, kAbsent)
