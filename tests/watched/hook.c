/* Stands in for the loader's calls and for one of the driver's, as profilers and GPU-sharing layers
 * do. It prints each call that reaches it, so its output shows a call that is lost or added.
 *
 * FIND_BY_* chooses how it finds libc's functions. HOOKS_DLSYM, HOOKS_DLVSYM and PATCHES choose
 * what it replaces. OPENS_ITSELF and MAKES_UP_HANDLE choose what it gives for libcuda. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#else
#define FIRST_GLIBC "GLIBC_2.2.5"
#endif

typedef void* (*Open)(const char*, int);
typedef void* (*Lookup)(void*, const char*);

/* Finds a loaded file's table. The loader has added the file's base to these entries. */
static inline void* table_of(const struct link_map* file, long tag) {
  for (const Elf64_Dyn* entry = file->l_ld; entry->d_tag != DT_NULL; ++entry) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (entry->d_tag == tag) return (void*)entry->d_un.d_ptr;
  }
  return NULL;
}

static inline void* find_in_link_map(const char* name) {
  for (const struct link_map* file = _r_debug.r_map; file != NULL; file = file->l_next) {
    if (!strstr(file->l_name, "/libc.so") && !strstr(file->l_name, "/libdl.so")) continue;
    const char* names = table_of(file, DT_STRTAB);
    /* The names follow the symbols. */
    for (const Elf64_Sym* each = table_of(file, DT_SYMTAB); (const char*)each < names; ++each) {
      if (each->st_shndx != SHN_UNDEF && strcmp(names + each->st_name, name) == 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        return (void*)(file->l_addr + each->st_value);
      }
    }
  }
  return NULL;
}

static void* real(const char* name) {
#if defined(FIND_BY_NEXT)
  return dlsym(RTLD_NEXT, name);
#elif defined(FIND_BY_NEXT_DLSYM)
  return ((Lookup)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC))(RTLD_NEXT, name);
#elif defined(FIND_BY_NEXT_VERSION)
  return dlvsym(RTLD_NEXT, name, FIRST_GLIBC);
#elif defined(FIND_BY_DEFAULT_VERSION)
  return dlvsym(RTLD_DEFAULT, name, FIRST_GLIBC);
#elif defined(FIND_BY_HANDLE)
  return dlsym(dlmopen(LM_ID_BASE, "libdl.so.2", RTLD_LAZY), name);
#else
  return find_in_link_map(name);
#endif
}

static void* real_driver(void) { return ((Open)real("dlopen"))("libcuda.so.1", RTLD_NOW); }

static void* in_driver(const char* name) { return ((Lookup)real("dlsym"))(real_driver(), name); }

int cuModuleLoadData(void** module, const void* code) {
  puts("hook: load");
  return ((int (*)(void**, const void*))in_driver("cuModuleLoadData"))(module, code);
}

int cuGetProcAddress_v2(const char* name, void** call, int version, long flags, int* status) {
  int (*get)(const char*, void**, int, long, int*) = in_driver("cuGetProcAddress_v2");
  const int result = get(name, call, version, flags, status);
  if (strcmp(name, "cuGetProcAddress") == 0) *call = cuGetProcAddress_v2;
  if (strcmp(name, "cuModuleLoadData") == 0) *call = cuModuleLoadData;
  return result;
}

static const char made_up_handle[4096] = "This is no link_map, and the loader would crash on it.";

static void* open_hook(const char* name, int flags) {
  if (name != NULL && strstr(name, "libcu") != NULL) printf("hook: open %s\n", name);
  if (name != NULL && strcmp(name, "libcuda.so.1") == 0) {
#if defined(OPENS_ITSELF)
    /* Nsight Compute does this with the address of its dlopen. */
    Dl_info own;
    dladdr((void*)OPENS_ITSELF, &own);
    name = own.dli_fname;
#elif defined(MAKES_UP_HANDLE)
    return (void*)made_up_handle;
#endif
  }
  return ((Open)real("dlopen"))(name, flags);
}

#if defined(PATCHES)
/* This defines no dlopen, but overwrites the address at which the program finds it. */
__attribute__((constructor)) static void patch_program(void) {
  const struct link_map* program = _r_debug.r_map;
  const Elf64_Sym* symbols = table_of(program, DT_SYMTAB);
  const char* names = table_of(program, DT_STRTAB);
  const Elf64_Rela* calls = table_of(program, DT_JMPREL);
  for (size_t i = 0; i < (size_t)table_of(program, DT_PLTRELSZ) / sizeof *calls; ++i) {
    if (strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, "dlopen") != 0) continue;
    const size_t place = program->l_addr + calls[i].r_offset;
    mprotect((void*)(place - place % getpagesize()), 1, PROT_READ | PROT_WRITE);
    *(Open*)place = open_hook;
  }
}
#else
void* dlopen(const char* name, int flags) { return open_hook(name, flags); }

char* dlerror(void) {
  puts("hook: error");
  return ((char* (*)(void))find_in_link_map("dlerror"))();
}
#endif

#if defined(HOOKS_DLSYM)
void* dlsym(void* handle, const char* name) {
  if (handle == made_up_handle) handle = real_driver();
  if (strcmp(name, "cuGetProcAddress_v2") == 0) return cuGetProcAddress_v2;
  return ((Lookup)real("dlsym"))(handle, name);
}
#endif

#if defined(HOOKS_DLVSYM)
/* A hook that knows nothing of versions answers as dlsym does. */
void* dlvsym(void* handle, const char* name, const char* version) {
  return ((Lookup)real("dlsym"))(handle, name);
}
#endif
