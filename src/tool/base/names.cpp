// Tells from a file's name and folder what it is likely to be.
#include "tool/base/names.hpp"

#include <utility>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/nvidia/libraries.hpp"

namespace cuprobe {
namespace {

using NameEnd = std::string_view;

constexpr NameEnd kBinaryEnds[] = {".so",    ".a",      ".o",   ".dll",  ".pyd",
                                   ".cubin", ".fatbin", ".ptx", ".ltoir"};
/// Text files and meshes have these too, so they say something only of a file that was named.
constexpr NameEnd kLikelyBinaryEnds[] = {".exe", ".lib", ".obj", ".run", ".bin"};
constexpr NameEnd kPackageEnds[] = {".whl", ".conda", ".deb", ".rpm"};
constexpr NameEnd kImageEnds[] = {".sif", ".sqsh", ".squashfs", ".appimage"};
constexpr NameEnd kArchiveEnds[] = {".tar", ".zip", ".cpio", ".iso", ".7z",  ".rar",  ".cab",
                                    ".jar", ".egg", ".pex",  ".pyz", ".pt2", ".nupkg"};
constexpr std::pair<NameEnd, NameEnd> kCompressions[] = {
    {".gz", ""},      {".xz", ""},       {".zst", ""},     {".bz2", ""},     {".lzma", ""},
    {".lz", ""},      {".lz4", ""},      {".z", ""},       {".tgz", ".tar"}, {".txz", ".tar"},
    {".tbz", ".tar"}, {".tbz2", ".tar"}, {".tzst", ".tar"}};

constexpr std::string_view kPackageFolders[] = {"site-packages", "dist-packages"};
constexpr std::string_view kTestFolders[] = {"test",      "tests",     "testing", "testdata",
                                             "test_data", "test-data", "fixtures"};

/// Python's sources and caches, and C's headers. They are most of an environment's files.
constexpr NameEnd kSourceEnds[] = {".py", ".pyc", ".pyi", ".h", ".hpp", ".cuh", ".inl"};

constexpr std::string_view kPageStarts[] = {"<!doctype html", "<html", "<head",  "<body",
                                            "<title",         "<h1",   "<error>"};
constexpr std::string_view kServerAnswers[] = {
    "not found",        "forbidden",         "access denied", "unauthorized",
    "invalid username", "too many requests", "bad gateway",   "service unavailable",
    "server error",     "{\"error",          "{\"message"};

template <class NameEnds>
bool ends_with_any(std::string_view name, const NameEnds& endings) {
  return any(endings, [&](NameEnd ending) { return ends_with(name, ending); });
}

/// "libx.so.1.2" is one, and "libx.so.1-gdb.py" is not.
bool is_binary_name(std::string_view name) {
  const std::string_view unversioned = name.substr(0, name.find_last_not_of(".0123456789") + 1);
  return ends_with_any(name, kBinaryEnds) ||
         (ends_with(unversioned, ".so") && starts_with(name.substr(unversioned.size()), "."));
}

template <class Names>
bool has_part(std::string_view path, const Names& names) {
  return any(split(path, '/'), [&](std::string_view part) { return includes(names, part); });
}

/// The container runtime mounts the host's driver over empty files, and an image that was committed
/// from such a container keeps them.
bool is_driver_placeholder(std::string_view path) {
  return is_driver_library(path) || file_name(path) == "nvidia_drv.so" ||
         contains(path, "/tegra/") || contains(path, "/wsl/drivers/");
}

std::optional<std::string> what_text_is(std::string_view head) {
  constexpr std::size_t kShortBytes = 512;
  const std::string text = lower(to_utf8(head.substr(0, kShortBytes)));
  const auto says = [&](std::string_view words) { return contains(text, words); };
  if (starts_with(text, "version https://git-lfs")) return "it is only a Git LFS pointer";
  if (starts_with(text, "/annex/objects/")) return "it is only a git-annex pointer";
  if (starts_with(trim(text), "<") && any(kPageStarts, says)) return "it is a web page";
  const bool is_script = starts_with(text, "#!") || says("input") || says("group");
  if (head.size() < kShortBytes && !is_script && any(kServerAnswers, says)) {
    return "it is a server's error message";
  }
  return std::nullopt;
}

}  // namespace

std::string name_once_expanded(std::string_view path) {
  const std::string name = lower(file_name(path));
  for (const auto& [ending, replacement] : kCompressions) {
    if (ends_with(name, ending)) {
      return cat(path.substr(0, path.size() - ending.size()), replacement);
    }
  }
  return std::string(path);
}

Purpose purpose_of_name(std::string_view path) {
  const std::string name = lower(name_once_expanded(file_name(path)));
  if (is_binary_name(name) || ends_with_any(name, kPackageEnds) ||
      ends_with_any(name, kImageEnds)) {
    return Purpose::software;
  }
  return ends_with_any(name, kArchiveEnds) ? Purpose::archive : Purpose::data;
}

bool is_library_name(std::string_view path) {
  const std::string name = lower(file_name(path));
  return ends_with(name, ".dll") || ends_with(name, ".pyd") ||
         (is_binary_name(name) && (ends_with(name, ".so") || contains(name, ".so.")));
}

bool is_source_name(std::string_view path) { return ends_with_any(path, kSourceEnds); }

bool lies_in_python_packages(std::string_view path) { return has_part(path, kPackageFolders); }

bool lies_in_tests(std::string_view path) { return has_part(path, kTestFolders); }

std::optional<std::string> why_not_what_it_claims(std::string_view path, std::string_view head,
                                                  bool is_named) {
  const std::string name = lower(file_name(path));
  const bool is_compressed = name_once_expanded(name) != name;
  const bool is_text = !contains(head, "\0"sv);
  const Purpose purpose = purpose_of_name(name);
  if (purpose == Purpose::data && !(is_named && is_compressed)) {
    // A program has no ending, and neither has standard input. Nor has LICENSE, but that is text.
    const bool may_be_binary =
        contains(name, ".") ? ends_with_any(name, kLikelyBinaryEnds) : file_name(path) == name;
    if (!is_named || !may_be_binary || !is_text) return std::nullopt;
    if (head.empty() && contains(name, ".")) return "the file is empty";
    const auto what = what_text_is(head);
    return what || path != "-" ? what : "it is only text";
  }
  // A layer's note that a file was deleted, and macOS's record of a file's attributes.
  if (starts_with(name, ".wh.") || starts_with(name, "._")) return std::nullopt;

  if (head.empty() && is_driver_placeholder(path)) return std::nullopt;
  if (head.empty()) return "the file is empty";
  if (auto text = is_text ? what_text_is(head) : std::nullopt) return text;
  if (head.find_first_not_of('\0') == std::string_view::npos &&
      (is_binary_name(name) || is_compressed)) {
    return "it starts with nothing but zeros";
  }
  if (is_text && (ends_with(name, ".cubin") || ends_with(name, ".fatbin"))) {
    return "it is named as device code, but holds text";
  }
  // A linker script has a binary's name, "Dockerfile.deb" a package's, and a pickled checkpoint
  // often a tar's.
  const bool must_be_packed =
      ends_with(name, ".whl") || (ends_with_any(name, kPackageEnds) && (is_named || !is_text)) ||
      (is_named &&
       (is_compressed || purpose == Purpose::archive || ends_with_any(name, kImageEnds)));
  if (must_be_packed) return "it is named as a package, but holds nothing that can be unpacked";
  return std::nullopt;
}

}  // namespace cuprobe
