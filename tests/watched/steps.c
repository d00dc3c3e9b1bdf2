/* Takes the steps that its arguments name, each as VERB or VERB=TEXT, and reaches the driver as the
 * CUDA runtime does. "repeat=N" and "end" enclose a loop. It exits with 7 if a call failed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int (*Call)(void*, const void*, const void*, const void*, long, long, long, long);

static void *driver, *library, *module, *kernel, *plugin, *code;
static size_t code_size;
static int failed;

static void* find(const char* name) {
  int (*get)(const char*, void**, int, long, int*) = dlsym(driver, "cuGetProcAddress_v2");
  void* found = NULL;
  get("cuGetProcAddress", (void**)&get, 12000, 0, NULL);
  get(name, &found, 12000, 0, NULL);
  return found;
}

static void call(const char* name, void* a, const void* b, const void* c, const void* d) {
  failed |= ((Call)find(name))(a, b, c, d, 5, 6, 7, 8) != 0;
}

static void open_driver(const char* name) {
  driver = dlopen(name, RTLD_NOW);
  if (driver == NULL) {
    puts(dlerror());
    exit(9);
  }
  call("cuInit", NULL, NULL, NULL, NULL);
}

static void take_from_library(const char* path) {
  static struct {
    int magic, version;
    void *container, *more;
  } wrapper = {0x466243B1, 1, NULL, NULL};
  plugin = dlopen(path, RTLD_NOW);
  wrapper.container = dlsym(plugin, "code");
  code = &wrapper;
}

static void read_into_memory(const char* path) {
  enum { kRoom = 1 << 20 };
  FILE* file = fopen(path, "rb");
  code = calloc(kRoom, 1);
  code_size = fread(code, 1, kRoom - 1, file);
  fclose(file);
}

static void print_version(void) {
  int version = 0;
  ((int (*)(int*))dlsym(driver, "cuDriverGetVersion"))(&version);
  printf("%d\n", version);
}

static void print_presence(const char* name) {
  const int is_global = dlsym(RTLD_DEFAULT, name) != NULL;
  const int is_exported = dlsym(driver, name) != NULL;
  const int has_error = dlerror() != NULL;
  printf("%d %d %d %d\n", is_global, is_exported, has_error, find(name) != NULL);
}

static void continue_in_child(void) {
  int status = 0;
  if (fork() == 0) return;
  wait(&status);
  exit(WEXITSTATUS(status));
}

static void take_step(const char* verb, const char* text) {
#define STEP(name) if (strcmp(verb, name) == 0)
  STEP("open") open_driver(text ? text : "libcuda.so.1");
  STEP("version") print_version();
  STEP("has") print_presence(text);
  STEP("ask") find(text);
  STEP("device") failed |= ((int (*)(void*, int))find("cuDeviceGet"))(&kernel, atoi(text)) != 0;
  STEP("answer")((void (*)(int))dlsym(driver, "fake_answer"))(atoi(text));
  STEP("from") take_from_library(text);
  STEP("read") read_into_memory(text);
  STEP("library") call("cuLibraryLoadData", &library, code, (void*)3, (void*)4);
  STEP("module")
  call(text ? "cuModuleLoad" : "cuModuleLoadData", &module, text ? text : code, 0, 0);
  STEP("module-by-plugin")
  ((int (*)(void*, void*, void*))dlsym(plugin, "relay"))(find("cuModuleLoadData"), &module, code);
  STEP("link")
  ((int (*)(void*, int, void*, size_t))dlsym(driver, "cuLinkAddData_v2"))(0, 1, code, code_size);
  STEP("kernel") call("cuLibraryGetKernel", &kernel, library, text, NULL);
  STEP("variable") call("cuLibraryGetGlobal", &kernel, NULL, library, text);
  STEP("get-module") call("cuLibraryGetModule", &module, library, NULL, NULL);
  STEP("function") call("cuModuleGetFunction", &kernel, module, text, NULL);
  STEP("kernel-function") call("cuKernelGetFunction", &kernel, kernel, NULL, NULL);
  STEP("kernels") call("cuLibraryEnumerateKernels", &kernel, (void*)1, library, NULL);
  STEP("many-kernels") for (int i = 0; i < atoi(text); ++i) {
    char name[20];
    sprintf(name, "k%d", i);
    call("cuLibraryGetKernel", &kernel, library, name, NULL);
  }
  STEP("try") printf("%d", dlopen(text, RTLD_NOW) != NULL);
  STEP("why") puts(dlerror());
  STEP("spawn") failed |= system(text);
  STEP("fail") failed = 1;
  STEP("plugin")((int (*)(void))dlsym(dlopen(text, RTLD_NOW), "work"))();
  STEP("deep-plugin")((int (*)(void))dlsym(dlopen(text, RTLD_NOW | RTLD_DEEPBIND), "work"))();
  STEP("unload") dlclose(plugin);
  STEP("delete") unlink(text);
  STEP("cd") failed |= chdir(text);
  STEP("set") putenv((char*)text);
  STEP("close-all") for (int file = 3; file < 1024; ++file) close(file);
  STEP("fork") continue_in_child();
  STEP("kill") raise(atoi(text));
  STEP("succeed") failed = 0;
}

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  int repeats = 1, first_repeated = count;
  for (int i = 1; i < count; ++i) {
    char* verb = strdup(words[i]);
    char* text = strchr(verb, '=');
    if (text != NULL) *text++ = '\0';
    STEP("repeat") repeats = atoi(text), first_repeated = i + 1;
    STEP("end") if (--repeats > 0) i = first_repeated - 1;
    take_step(verb, text ? strchr(words[i], '=') + 1 : NULL);
    free(verb);
  }
  return failed ? 7 : 0;
}
