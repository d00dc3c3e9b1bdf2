#include "tool/inventory/manifest.hpp"

#include <charconv>

#include "core/json/parser.hpp"
#include "tool/inventory/names.hpp"
#include "tool/unpack/stream.hpp"

namespace cuprobe {
namespace {

using ManifestKind = Manifest::Kind;

// docs/packages.md gives this limit to users.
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
    if (depth == 2 && key == "files" && may_hold_code(word)) manifest.files.push_back({word, {}});
    return false;
  };
  if (Json::parse(text, visit, false).is_discarded()) {
    manifest.damage = "it is not valid JSON";
  } else if (manifest.name.empty()) {
    manifest.damage = "it does not name the package";
  }
}

/// From `cuda = '12.8'`, which may have a type.
std::optional<CudaVersion> cuda_in(std::string_view source) {
  for (std::string_view line : split(source, '\n')) {
    if (!starts_with(line, "cuda ") && !starts_with(line, "cuda:")) continue;
    line = clip(line, {line.find_first_of("0123456789"), line.size()});
    return consume_version<CudaVersion>(line);
  }
  return std::nullopt;
}

std::optional<std::string> editable_folder(std::string_view direct_url) {
  const Json record = parse_json(direct_url);
  const Json& url = field_of(record, "url");
  if (field_of(field_of(record, "dir_info"), "editable") != true || !url.is_string()) return {};
  std::string_view folder = url.get_ref<const std::string&>();
  consume(folder, "file://");
  return std::string(folder);
}

/// `folder` ends in a slash.
void add_manifests_in(const std::string& folder, std::vector<Manifest>& found) {
  const auto add = [&](const std::string& path) {
    if (auto manifest = read_manifest_file(path)) found.push_back(std::move(*manifest));
  };
  for (const std::string& name : list_folder(folder)) {
    if (ends_with(name, ".dist-info")) {
      add(cat(folder, name, "/METADATA"));
      add(cat(folder, name, "/RECORD"));
    } else if (name == "torch") {
      add(folder + "torch/version.py");
    } else if (name == "conda-meta") {
      for (const std::string& record : list_folder(folder + name)) {
        add(cat(folder, name, '/', record));
      }
    }
  }
}

}  // namespace

std::optional<ManifestKind> manifest_kind(const Location& location) {
  const std::string_view name = location.name();
  const Location folder = location.folder();
  const std::string_view parent = folder.name();
  if (parent == "torch" && name == "version.py") return ManifestKind::torch_version;
  if (ends_with(parent, ".dist-info") && name == "direct_url.json") return ManifestKind::direct_url;
  if (ends_with(parent, ".dist-info") && name == "RECORD") return ManifestKind::python_record;
  if (ends_with(parent, ".dist-info") && name == "METADATA") return ManifestKind::python_metadata;
  if (parent == "conda-meta" && ends_with(name, ".json")) return ManifestKind::conda_record;
  if (parent == "info" && name == "index.json") return ManifestKind::conda_index;
  if (starts_with(parent, "control.tar") && name == "control") return ManifestKind::debian_control;
  return std::nullopt;
}

std::optional<Manifest> read_manifest(ManifestKind kind, const StreamReader& read) {
  Manifest manifest;
  manifest.kind = kind;
  if (kind == ManifestKind::python_metadata || kind == ManifestKind::debian_control) {
    const char* name_field = kind == ManifestKind::debian_control ? "package" : "name";
    read_fields(to_utf8(read_up_to(kFieldsBytes, read)), name_field, manifest);
    return manifest;
  }
  if (kind == ManifestKind::torch_version || kind == ManifestKind::direct_url) {
    const std::string text = read_up_to(kFieldsBytes, read);
    if (kind == ManifestKind::torch_version) manifest.cuda = cuda_in(text);
    if (kind == ManifestKind::direct_url) manifest.project_folder = editable_folder(text);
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
