// Parses the metadata of Python, conda and Debian packages.
#include "tool/inventory/manifest.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/base/unicode.hpp"
#include "core/json/parser.hpp"
#include "core/os/files.hpp"
#include "tool/base/glob.hpp"
#include "tool/base/names.hpp"
#include "tool/base/version.hpp"
#include "tool/frameworks/habits.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

using ManifestKind = Manifest::Kind;

// docs/reference/inputs.md gives this limit to users.
constexpr std::uint64_t kMaxMetadataBytes = 64 * kMiB;
/// The fields come first, before a description of any length.
constexpr std::uint64_t kFieldsBytes = 256 * kKiB;

constexpr std::string_view kTextEnds[] = {".md", ".txt", ".rst", ".json", ".html"};

bool may_hold_code(std::string_view path) {
  return !is_source_name(path) &&
         !any(kTextEnds, [&](std::string_view end) { return ends_with(path, end); });
}

/// The "Field: value" lines that Python and Debian both begin with.
void read_fields(std::string_view text, std::string_view name_field, Manifest& manifest) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || line == "\r") break;  // A licence's empty lines are indented.
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string field = lower(line.substr(0, colon));
    if (field == name_field) manifest.name = trim(line.substr(colon + 1));
    if (field == "version") manifest.version = trim(line.substr(colon + 1));
    if (field == "requires-dist") manifest.requirements.emplace_back(trim(line.substr(colon + 1)));
  }
  if (manifest.name.empty()) manifest.damage = "it does not name the package";
}

/// A row is "path,hash,size". Only the path can hold a comma, and then it is quoted.
std::optional<Manifest::File> read_row(std::string_view row) {
  const std::size_t last = row.rfind(',');
  if (last == std::string_view::npos || last == 0) return std::nullopt;
  const std::size_t first = row.rfind(',', last - 1);
  if (first == std::string_view::npos || contains(row, std::string_view("\0", 1))) {
    return std::nullopt;
  }
  Manifest::File file{std::string(row.substr(0, first)), {}};
  if (file.path.size() >= 2 && file.path.front() == '"' && file.path.back() == '"') {
    file.path = file.path.substr(1, file.path.size() - 2);
    for (auto at = file.path.find("\"\""); at != std::string::npos;
         at = file.path.find("\"\"", at + 1)) {
      file.path.erase(at, 1);
    }
  }
  std::uint64_t size = 0;
  const char* end = row.data() + row.size();
  if (std::from_chars(row.data() + last + 1, end, size).ec == std::errc()) file.size_bytes = size;
  return file;
}

void read_record(std::string_view text, Manifest& manifest) {
  if (trim(text).empty()) manifest.damage = "it is empty";
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view row = trim(text.substr(0, end));
    text.remove_prefix(end);
    if (row.empty()) continue;
    auto file = read_row(row);
    if (!file && !manifest.damage) {
      manifest.damage = cat("line ", number, " is not a path, a hash and a size");
    }
    if (file && may_hold_code(file->path)) manifest.files.push_back(std::move(*file));
  }
}

/// Keeps only what we use, since conda lists every file twice, with hashes.
void read_conda(std::string_view text, Manifest& manifest) {
  std::string key;
  const auto visit = [&](int depth, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::key && depth == 1) key = value.get<std::string>();
    if (event == Json::parse_event_t::key) return depth == 1 && key != "paths_data";
    if (event != Json::parse_event_t::value) return depth <= 1;
    if (!value.is_string()) return false;
    const auto& word = value.get_ref<const std::string&>();
    if (depth == 1 && key == "name") manifest.name = word;
    if (depth == 1 && key == "version") manifest.version = word;
    if (depth == 1 && key == "requested_spec") {
      manifest.was_requested = !word.empty() && word != "None";
    }
    if (depth == 2 && key == "depends") {
      manifest.requirements.push_back(word.substr(0, word.find(' ')));
    }
    if (depth == 2 && key == "files" && may_hold_code(word)) manifest.files.push_back({word, {}});
    return false;
  };
  if (Json::parse(text, visit, false).is_discarded()) {
    manifest.damage = "it is not valid JSON";
  } else if (manifest.name.empty()) {
    manifest.damage = "it does not name the package";
  }
}

/// What follows `key` on its line, from the first digit on.
std::string_view digits_after(std::string_view key, std::string_view source) {
  const std::size_t at = source.find(key);
  if (at == std::string_view::npos) return {};
  std::string_view rest = source.substr(at + key.size());
  rest = rest.substr(0, rest.find_first_of("\n)"));
  return clip(rest, {rest.find_first_of("0123456789"), rest.size()});
}

/// From "12.8", or from the "128" of a wheel's label or of a DLL's name.
std::optional<CudaVersion> cuda_from(std::string_view digits) {
  consume(digits, "64_");
  const Version version = Version::of(digits);
  if (!version.is_known()) return std::nullopt;
  return version[0] >= 100 ? CudaVersion{version[0] / 10, version[0] % 10}
                           : CudaVersion{version[0], version[1]};
}

/// PyTorch has `cuda: Optional[str] = '12.8'`, its companions `'2.9.1+cu128'`, and TensorFlow
/// `('cuda_version', '12.5.1')`.
void read_build_info(const std::string& text, Manifest& manifest) {
  const std::string source = '\n' + text;
  for (const std::string_view key : {"\ncuda:", "\ncuda =", "'cuda_version'", "+cu"}) {
    if (!manifest.cuda) manifest.cuda = cuda_from(digits_after(key, source));
  }
  std::string_view cudnn = digits_after("'cudnn_version'", source);
  consume(cudnn, "64_");
  manifest.cudnn_major = consume_number(cudnn);
}

/// A line each. The sections that follow are for extras and for conditions.
void read_list(std::string_view text, std::vector<std::string>& items) {
  for (const std::string_view line : split(text, '\n')) {
    if (starts_with(line, "[")) return;
    if (!trim(line).empty()) items.emplace_back(trim(line));
  }
}

void read_small_file(const std::string& text, Manifest& manifest) {
  std::vector<std::string> folders;
  switch (manifest.kind) {
    case ManifestKind::python_metadata: return read_fields(text, "name", manifest);
    case ManifestKind::debian_control: return read_fields(text, "package", manifest);
    case ManifestKind::build_info: return read_build_info(text, manifest);
    case ManifestKind::egg_requirements: return read_list(text, manifest.requirements);
    case ManifestKind::top_level: read_list(text, folders); break;
    case ManifestKind::requested: manifest.was_requested = true; break;
    default:
      manifest.is_editable = field_of(field_of(parse_json(text), "dir_info"), "editable") == true;
  }
  for (std::string& folder : folders) manifest.files.push_back({std::move(folder), {}});
}

struct ManifestName {
  std::string_view folder;  ///< Globs.
  std::string_view file;
  ManifestKind kind;
};
constexpr std::string_view kEggFolders = "*.egg-info EGG-INFO";
constexpr ManifestName kManifestNames[] = {
    {"*.dist-info", "METADATA", ManifestKind::python_metadata},
    {"*.dist-info", "RECORD", ManifestKind::python_record},
    {"*.dist-info", "REQUESTED", ManifestKind::requested},
    {"*.dist-info", "direct_url.json", ManifestKind::direct_url},
    {"*.dist-info *.egg-info EGG-INFO", "top_level.txt", ManifestKind::top_level},
    {kEggFolders, "PKG-INFO", ManifestKind::python_metadata},
    {kEggFolders, "requires.txt", ManifestKind::egg_requirements},
    {"conda-meta", "*.json", ManifestKind::conda_record},
    {"info", "index.json", ManifestKind::conda_index},
    {"control.tar*", "control", ManifestKind::debian_control},
};

const std::string_view* build_info_row(const Location& location) {
  const std::string_view path = location.path();
  return find_first(kBuildInfoFiles, [&](std::string_view file) {
    return ends_with(path, file) &&
           (path.size() == file.size() || path[path.size() - file.size() - 1] == '/');
  });
}

/// `folder` ends in a slash.
void add_manifests_in(const std::string& folder, std::vector<Manifest>& found) {
  const auto add = [&](const std::string& path) {
    if (auto manifest = read_manifest_file(path)) found.push_back(std::move(*manifest));
  };
  for (const std::string& name : list_folder(folder)) {
    for (const std::string_view file : kBuildInfoFiles) {
      if (starts_with(file, name + '/')) add(cat(folder, file));
    }
    if (!is_one_of("*.dist-info *.egg-info conda-meta", name)) continue;
    for (const std::string& file : list_folder(folder + name)) add(cat(folder, name, '/', file));
  }
}

}  // namespace

std::optional<ManifestKind> manifest_kind(const Location& location) {
  if (ends_with(location.name(), ".py")) {
    return build_info_row(location) != nullptr ? std::optional(ManifestKind::build_info)
                                               : std::nullopt;
  }
  const ManifestName* row = find_first(kManifestNames, [&](const ManifestName& each) {
    return glob_matches(each.file, location.name()) &&
           is_one_of(each.folder, location.folder().name());
  });
  return row != nullptr ? std::optional(row->kind) : std::nullopt;
}

Location folder_described_by(const Location& build_info) {
  Location folder = build_info;
  for (std::size_t depth = split(*build_info_row(build_info), '/').size(); depth > 1; --depth) {
    folder = folder.folder();
  }
  return folder;
}

std::optional<Manifest> read_manifest(ManifestKind kind, const StreamReader& read) {
  Manifest manifest;
  manifest.kind = kind;
  if (kind != ManifestKind::python_record && kind != ManifestKind::conda_record &&
      kind != ManifestKind::conda_index) {
    read_small_file(to_utf8(read_up_to(kFieldsBytes, read)), manifest);
    return manifest;
  }
  const std::string text = read_up_to(kMaxMetadataBytes, read);
  if (text.size() > kMaxMetadataBytes) {
    manifest.damage = cat("it is over the limit of ", kMaxMetadataBytes / kMiB, " MiB");
  } else if (kind == ManifestKind::python_record) {
    read_record(to_utf8(text), manifest);
  } else {
    read_conda(text, manifest);
  }
  const bool is_condas = !manifest.damage && !manifest.version.empty();
  if (kind == ManifestKind::conda_index && !is_condas) return std::nullopt;
  return manifest;
}

std::optional<Manifest> read_manifest_file(const std::string& path) {
  const auto kind = manifest_kind(Location(path));
  if (!kind || !is_regular_file(path)) return std::nullopt;
  auto manifest = guarded_or(std::optional<Manifest>(),
                             [&] { return read_manifest(*kind, open_stream(path)); });
  if (manifest) manifest->location = Location(path);
  return manifest;
}

std::vector<Manifest> manifests_above(const std::vector<std::string>& paths) {
  std::set<std::string> folders;
  for (const std::string& path : paths) {
    const std::string real = real_path(path).value_or("");
    for (auto at = real.find('/'); at != std::string::npos; at = real.find('/', at + 1)) {
      folders.insert(real.substr(0, at + 1));
    }
  }
  std::vector<Manifest> found;
  for (const std::string& folder : folders) add_manifests_in(folder, found);
  return found;
}

}  // namespace cuprobe
