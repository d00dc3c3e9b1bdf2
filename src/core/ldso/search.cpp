// Lists the folders and cache entries that the loader tries, in its order.
#include "core/ldso/search.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"

namespace cuprobe {
namespace {

/// Each level needs the one before it too. The names are those of /proc/cpuinfo.
constexpr std::pair<std::string_view, std::string_view> kProcessorLevels[] = {
    {"glibc-hwcaps/x86-64-v2", "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3"},
    {"glibc-hwcaps/x86-64-v3", "avx avx2 bmi1 bmi2 f16c fma abm movbe"},
    {"glibc-hwcaps/x86-64-v4", "avx512f avx512bw avx512cd avx512dq avx512vl"},
};

/// The folders with which a subfolder can start, on any processor.
constexpr std::string_view kHwcapFolders[] = {"glibc-hwcaps", "tls",     "haswell", "avx512_1",
                                              "x86_64",       "aarch64", "atomics"};

/// Every choice among the names, in their order: "tls/x86_64", "tls", "x86_64".
void add_combinations(const std::vector<std::string>& names, std::vector<std::string>& paths) {
  for (std::size_t chosen = (std::size_t{1} << names.size()) - 1; chosen > 0; --chosen) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (((chosen >> (names.size() - 1 - i)) & 1) != 0) parts.push_back(names[i]);
    }
    std::string path = join(parts, "/");
    if (!includes(paths, path)) paths.push_back(std::move(path));
  }
}

/// From the text of /proc/cpuinfo and the bytes of the loader itself, which show its age.
Hwcaps hwcaps_from(std::string_view cpuinfo, std::string_view loader) {
  std::vector<std::string_view> features;
  for (const std::string_view line : split(cpuinfo.substr(0, cpuinfo.find("\n\n")), '\n')) {
    if (starts_with(line, "flags") || starts_with(line, "Features")) features = split(line, ' ');
  }
  const auto has = [&](std::string_view wanted) {
    return !any(split(wanted, ' '),
                [&](std::string_view name) { return !includes(features, name); });
  };
  // glibc-hwcaps came with glibc 2.33. The older folders went with 2.37.
  const bool has_levels = contains(loader, "glibc-hwcaps");
  const bool has_legacy = has_levels ? contains(loader, "Legacy HWCAP") : !loader.empty();
  const bool is_intel = contains(cpuinfo, "GenuineIntel");

  Hwcaps hwcaps;
  hwcaps.platform = is_intel && has(kProcessorLevels[1].second) ? "haswell" : kProcessor;
  for (const auto& [subfolder, needs] : kProcessorLevels) {
    if (!has_levels || !has(needs)) break;
    hwcaps.subfolders.emplace(hwcaps.subfolders.begin(), subfolder);
  }
  if (!has_legacy) return hwcaps;
  std::vector<std::string> names{"tls", hwcaps.platform};
  if (is_intel && has(kProcessorLevels[2].second)) names.emplace_back("avx512_1");
  if (has("atomics")) names.emplace_back("atomics");
  if (kProcessor == "x86_64") names.emplace_back("x86_64");
  add_combinations(names, hwcaps.subfolders);
  return hwcaps;
}

void substitute(std::string& text, std::string_view name, std::string_view value) {
  for (const std::string& token : {cat("${", name, '}'), cat('$', name)}) {
    for (auto at = text.find(token); at != std::string::npos;
         at = text.find(token, at + value.size())) {
      text.replace(at, token.size(), value);
    }
  }
}

}  // namespace

Hwcaps assumed_hwcaps(std::string_view processor) {
  if (processor != "x86_64") return {std::string(processor), {}};
  return {"x86_64", {cat(kProcessorLevels[1].first), cat(kProcessorLevels[0].first)}};
}

std::vector<std::string> cached_paths(std::string_view cache, std::string_view name) {
  constexpr std::size_t kCountAt = 20;
  constexpr std::size_t kHeaderBytes = 48;
  struct Entry {
    std::uint32_t flags, name, path, os_version;
    std::uint64_t hardware_capabilities;
  };
  // Before glibc 2.32 a table in an older format comes first.
  cache = clip(cache, {cache.find("glibc-ld.so.cache1.1"), cache.size()});
  if (cache.size() < kHeaderBytes) return {};
  const std::size_t count = std::min<std::size_t>(load<std::uint32_t>(cache, kCountAt),
                                                  (cache.size() - kHeaderBytes) / sizeof(Entry));
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < count; ++i) {
    const auto entry = load<Entry>(cache, kHeaderBytes + i * sizeof(Entry));
    if (name.empty() || name_at(cache, entry.name) == name) {
      paths.emplace_back(name_at(cache, entry.path));
    }
  }
  return paths;
}

const char* to_string(Via via) {
  return name_of(via, "its own path", "LD_PRELOAD", "RPATH", "LD_LIBRARY_PATH", "RUNPATH",
                 "ld.so.cache", "the system's folders");
}

LoaderSystem this_system(const std::string& root) {
  LoaderSystem system;
  system.root = root;
  system.library_path = environment_variable("LD_LIBRARY_PATH").value_or("");
  system.preload = cat(environment_variable("LD_PRELOAD").value_or(""), ' ',
                       read_text_file(root + "/etc/ld.so.preload").value_or(""));
  system.cache = read_text_file(root + "/etc/ld.so.cache").value_or("");
  system.musl_path = read_text_file(cat(root, "/etc/ld-musl-", kProcessor, ".path"));
  system.exists = [](const std::string& path) { return file_status(path).has_value(); };
  return system;
}

const Hwcaps& SystemSearch::hwcaps() const {
  if (!system_.hwcaps) {
    const char* loader =
        kProcessor == "aarch64" ? "/lib/ld-linux-aarch64.so.1" : "/lib64/ld-linux-x86-64.so.2";
    system_.hwcaps = hwcaps_from(read_text_file("/proc/cpuinfo").value_or(""),
                                 read_text_file(system_.root + loader).value_or(""));
  }
  return *system_.hwcaps;
}

std::vector<std::string> SystemSearch::expand(std::string_view list,
                                              const std::string& origin) const {
  std::vector<std::string> folders;
  if (list.empty()) return folders;
  for (const std::string_view piece : split(list, ':')) {
    std::string folder(piece.empty() ? "." : piece);
    if (contains(folder, "PLATFORM")) substitute(folder, "PLATFORM", hwcaps().platform);
    // Each distribution builds its loader with one of these for $LIB.
    for (const std::string& lib : {cat("lib/", system_.processor, "-linux-gnu"), cat("lib64")}) {
      std::string expanded = folder;
      substitute(expanded, "LIB", lib);
      substitute(expanded, "ORIGIN", origin);
      if (folders.empty() || folders.back() != expanded) folders.push_back(expanded);
    }
  }
  return folders;
}

std::vector<std::string> SystemSearch::preloads() const {
  std::string list = system_.preload;
  std::replace_if(
      list.begin(), list.end(), [](char c) { return c == ':' || c == '\n' || c == '\t'; }, ' ');
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ' ')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> SystemSearch::system_folders() const {
  std::vector<std::string> folders;
  for (const std::string& lib :
       {cat("/lib/", system_.processor, "-linux-gnu"), cat("/lib64"), cat("/lib")}) {
    folders.push_back(system_.root + lib);
    folders.push_back(cat(system_.root, "/usr", lib));
  }
  return folders;
}

bool SystemSearch::is_system_path(const std::string& path) const {
  return any(system_folders(), [&](const auto& folder) { return starts_with(path, folder + '/'); });
}

const std::vector<std::string>& SystemSearch::places_in(const std::string& folder) const {
  const auto [known, is_new] = places_.try_emplace(folder);
  std::vector<std::string>& places = known->second;
  if (!is_new || !exists(folder)) return places;
  const auto is_there = [&](std::string_view name) { return exists(cat(folder, '/', name)); };
  if (any(kHwcapFolders, is_there)) {
    for (const std::string& subfolder : hwcaps().subfolders) {
      if (is_there(subfolder)) places.push_back(cat(folder, '/', subfolder));
    }
  }
  places.push_back(folder);
  return places;
}

std::vector<std::string> SystemSearch::from_cache(const std::string& name) const {
  std::vector<std::string> all = cached_paths(system_.cache, name);
  const auto is_tuned = [](const std::string& path) { return contains(path, "/glibc-hwcaps/"); };
  if (!any(all, is_tuned)) return all;
  std::vector<std::string> paths;
  for (const std::string& subfolder : hwcaps().subfolders) {
    for (const std::string& path : all) {
      if (is_tuned(path) && ends_with(folder_of(path), subfolder)) paths.push_back(path);
    }
  }
  std::remove_copy_if(all.begin(), all.end(), std::back_inserter(paths), is_tuned);
  return paths;
}

std::vector<Candidate> SystemSearch::candidates(const std::string& name,
                                                const std::vector<std::string>& rpath,
                                                const std::vector<std::string>& runpath,
                                                const std::string& origin) const {
  std::vector<Candidate> found;
  const auto add = [&](const std::string& path, Via via) {
    if (exists(path)) found.push_back({path, via});
  };
  const auto add_folders = [&](const std::vector<std::string>& folders, Via via) {
    for (const std::string& folder : folders) {
      for (const std::string& place : places_in(folder)) add(cat(place, '/', name), via);
    }
  };
  std::string library_path = system_.library_path;
  std::replace(library_path.begin(), library_path.end(), ';', ':');

  add_folders(rpath, Via::rpath);
  add_folders(expand(library_path, origin), Via::library_path);
  add_folders(runpath, Via::runpath);
  for (const std::string& path : from_cache(name)) add(system_.root + path, Via::cache);
  add_folders(system_folders(), Via::system_folder);
  return found;
}

std::vector<Candidate> SystemSearch::musl_candidates(const std::string& name,
                                                     const std::vector<std::string>& rpath) const {
  std::vector<Candidate> found;
  const auto add = [&](const std::string& path, Via via) {
    if (exists(path)) found.push_back({path, via});
  };
  const auto add_list = [&](const std::string& root, std::string list, Via via) {
    std::replace(list.begin(), list.end(), '\n', ':');
    for (const std::string_view folder : split(list, ':')) {
      if (!folder.empty()) add(cat(root, folder, '/', name), via);
    }
  };
  // The loader is the whole C library, and answers to these names itself.
  constexpr std::array kOwnNames{"libc.",  "libpthread.", "librt.",  "libm.",
                                 "libdl.", "libutil.",    "libxnet."};
  if (any(kOwnNames, [&](const char* start) { return starts_with(name, start); })) {
    add(cat(system_.root, "/lib/ld-musl-", system_.processor, ".so.1"), Via::system_folder);
    return found;
  }
  add_list("", system_.library_path, Via::library_path);
  for (const std::string& folder : rpath) add(cat(folder, '/', name), Via::rpath);
  add_list(system_.root, system_.musl_path.value_or("/lib:/usr/local/lib:/usr/lib"),
           Via::system_folder);
  return found;
}

}  // namespace cuprobe
