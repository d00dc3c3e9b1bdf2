// A plug-in whose kernels are in the DLL that it imports.
extern "C" __declspec(dllimport) int plugin_entry();

extern "C" __declspec(dllexport) int dependent_entry() { return plugin_entry(); }
