/* A libcuda that takes any code. FAKE_GPUS lists its GPUs, as in "90 80", and FAKE_CONTEXT names
 * the current one. fake_answer() decides how the next load of a module, or lookup, ends. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kKilled = -1, kNeverFound = -2 };
static int initialised, next_answer;
static char* last_handle;

void fake_answer(int error) { next_answer = error; }

static int give(void** handle) {
  *handle = ++last_handle;
  return 0;
}

static int answer(void** handle) {
  const int error = next_answer;
  if (error == kNeverFound) return 500;
  next_answer = 0;
  if (error == kKilled) raise(SIGKILL);
  return error != 0 ? error : give(handle);
}

static int setting(const char* name, int usual) {
  return getenv(name) ? atoi(getenv(name)) : usual;
}

static int read_gpus(int gpus[2]) {
  return sscanf(getenv("FAKE_GPUS") ? getenv("FAKE_GPUS") : "90", "%d %d", &gpus[0], &gpus[1]);
}

int cuInit(unsigned flags) {
  initialised = setting("FAKE_INIT", 0) == 0;
  return setting("FAKE_INIT", 0);
}
int cuDriverGetVersion(int* version) {
  *version = VERSION;
  return 0;
}
int cuDeviceGetCount(int* count) {
  int gpus[2];
  *count = read_gpus(gpus);
  return initialised ? 0 : 3;
}
int cuDeviceGet(int* device, int number) {
  int gpus[2];
  *device = number;
  return number < read_gpus(gpus) ? 0 : 101;
}
int cuCtxGetDevice(int* device) {
  *device = setting("FAKE_CONTEXT", -1);
  return *device < 0 ? 201 : 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  int gpus[2];
  read_gpus(gpus);
  *value = attribute == 75 ? gpus[device] / 10 : gpus[device] % 10;
  return 0;
}
int cuGetExportTable(void** table, const void* id) { return give(table); }

int cuModuleLoadDataEx(void** module, const void* code) { return answer(module); }
/* Through the loader, so that one watched call is made within another. */
int cuModuleLoadData(void** module, const void* code) { return cuModuleLoadDataEx(module, code); }
int cuModuleLoadFatBinary(void** module, const void* code) { return answer(module); }
int cuModuleLoad(void** module, const char* path) { return answer(module); }
int cuModuleGetFunction(void** function, void* module, const char* name) {
  return answer(function);
}
int cuLinkAddData_v2(void* link, int type, void* data, size_t size) { return 0; }

#if VERSION >= 12000
int cuLibraryLoadData(void** library, const void* code, long c, long d, long e, long f, long g,
                      long h) {
  usleep(1000 * setting("FAKE_LOAD_MS", 0));
  return c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 ? give(library) : 1;
}
int cuLibraryGetKernel(void** kernel, void* library, const char* name) { return answer(kernel); }
int cuLibraryGetModule(void** module, void* library) { return answer(module); }
int cuLibraryGetGlobal(void** address, size_t* size, void* library, const char* name) {
  return answer(address);
}
int cuLibraryEnumerateKernels(void** kernels, unsigned room, void* library) {
  return answer(kernels);
}
int cuKernelGetFunction(void** function, void* kernel) { return answer(function); }
#endif

int cuGetProcAddress_v2(const char* name, void** call, int version, long flags, int* status) {
#define OFFER(symbol) \
  if (strcmp(name, #symbol) == 0) *call = (void*)symbol
  *call = strcmp(name, "cuGetProcAddress") == 0 ? (void*)cuGetProcAddress_v2 : NULL;
  OFFER(cuInit);
  OFFER(cuDeviceGet);
  OFFER(cuGetExportTable);
  OFFER(cuModuleLoad);
  OFFER(cuModuleLoadData);
  OFFER(cuModuleLoadFatBinary);
  OFFER(cuModuleGetFunction);
#if VERSION >= 12000
  OFFER(cuLibraryLoadData);
  OFFER(cuLibraryGetKernel);
  OFFER(cuLibraryGetModule);
  OFFER(cuLibraryGetGlobal);
  OFFER(cuLibraryEnumerateKernels);
  OFFER(cuKernelGetFunction);
#endif
  return *call != NULL ? 0 : 500;
}
