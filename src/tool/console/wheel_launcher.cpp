// Starts the wheel's `cuprobe` command. Its code is in the library that the Python module loads
// too, because a second copy would double the wheel. This uses the C library alone, to stay small.
#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

namespace {

/// Installers put the library in these places, as seen from the command's folder. No RUNPATH can
/// name them, as they hold Python's version. The library's name holds ours, so any match is right.
constexpr const char* kSiteFolders[] = {
    "../lib*/*/*-packages",  // An environment, a prefix, or the user's own folder.
    "..",                    // pip install --target
    "../..",                 // An unpacked wheel, such as the one that uv's links lead to.
};

/// Writes the command's folder as a pattern that matches only itself, or "" where it is not known.
void own_folder(char (&pattern)[2 * PATH_MAX]) {
  char path[PATH_MAX] = {};
  const bool known = ::readlink("/proc/self/exe", path, sizeof path - 1) > 0;
  const char* end = known ? std::strrchr(path, '/') : path;
  char* out = pattern;
  for (const char* in = path; in < end; ++in) {
    if (std::strchr("*?[\\", *in) != nullptr) *out++ = '\\';
    *out++ = *in;
  }
  *out = '\0';
}

int refuse(const char* cause) {
  (void)std::fprintf(stderr, "cuprobe: %s\n", cause);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  char folder[2 * PATH_MAX];
  own_folder(folder);
  for (const char* site : kSiteFolders) {
    char pattern[3 * PATH_MAX];
    (void)std::snprintf(pattern, sizeof pattern, "%s/%s/.cuprobe.mesonpy.libs/%s", folder, site,
                        CUPROBE_WHEEL_LIBRARY);
    static glob_t found;
    if (::glob(pattern, 0, nullptr, &found) != 0) continue;
    void* library = ::dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
    void* entry = library != nullptr ? ::dlsym(library, "cuprobe_main") : nullptr;
    if (entry == nullptr) return refuse(::dlerror());
    return reinterpret_cast<int (*)(int, char**, char**)>(entry)(argc, argv, nullptr);
  }
  return refuse(CUPROBE_WHEEL_LIBRARY
                " is not where pip puts it. This command works only where it was installed: link "
                "to it in place of a copy, or run `python -m cuprobe`.");
}
