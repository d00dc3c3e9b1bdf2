#include <doctest/doctest.h>

#include <ostream>

#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/ldso/dependencies.hpp"

namespace cuprobe::test {
namespace {

/// Where each library is found for /app/main, which needs `names` and has the RUNPATH /run.
std::string found_for(const std::vector<std::string>& names, LoaderSystem system,
                      const std::map<std::string, std::vector<std::string>>& files) {
  system.processor = "x86_64";
  system.exists = [&](const std::string& path) { return files.count(path) > 0; };
  const auto file_needing = [](const std::string& path, const std::vector<std::string>& needed) {
    LoadedFile file{path, folder_of(path), Linkage()};
    file.linkage->needed = needed;
    return file;
  };
  LoadedFile root = file_needing("/app/main", names);
  root.linkage->runpath = "/run";
  const auto open = [&](const std::string& path) { return file_needing(path, files.at(path)); };
  std::vector<std::string> paths;
  for (const Dependency& needed : walk_dependencies(root, SystemSearch(system), open)) {
    paths.push_back(needed.path.value_or("no " + needed.name));
  }
  return join(paths);
}

}  // namespace

TEST_SUITE_BEGIN("ldso");

TEST_CASE("musl's loader is every part of its C library") {
  for (const char* libc : {"libc.so", "libc.musl-x86_64.so.1"}) {
    CHECK(found_for({libc, "libpthread.so.0", "libm.so.6"}, {},
                    {{"/lib/ld-musl-x86_64.so.1", {}}}) == "/lib/ld-musl-x86_64.so.1");
  }
}

TEST_CASE("with musl a RUNPATH is inherited, and comes after LD_LIBRARY_PATH") {
  LoaderSystem system;
  system.library_path = "/set";
  CHECK(found_for({"liba.so", "libc.so"}, system,
                  {{"/set/liba.so", {"libb.so"}}, {"/run/liba.so", {}}, {"/run/libb.so", {}}}) ==
        "/set/liba.so, no libc.so, /run/libb.so");
}

TEST_CASE("musl's path file takes the place of its usual folders") {
  const std::map<std::string, std::vector<std::string>> files{{"/usr/local/lib/liba.so", {}},
                                                              {"/second/libb.so", {}}};
  LoaderSystem system;
  CHECK(found_for({"liba.so", "libb.so", "libc.so"}, system, files) ==
        "/usr/local/lib/liba.so, no libb.so, no libc.so");
  system.musl_path = "/first\n/second\n";
  CHECK(found_for({"liba.so", "libb.so", "libc.so"}, system, files) ==
        "no liba.so, /second/libb.so, no libc.so");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
