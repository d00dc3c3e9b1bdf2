// Reads the manifests that say which images a folder holds.
#include "tool/inventory/layout.hpp"

#include <algorithm>
#include <utility>

#include "core/base/paths.hpp"
#include "core/base/ranges.hpp"
#include "core/base/text.hpp"
#include "core/json/parser.hpp"
#include "tool/inventory/file_tree.hpp"

namespace cuprobe {
namespace {

constexpr const char* kDockerIndex = "manifest.json";
constexpr const char* kDockerMarker = "repositories";
constexpr const char* kOciIndex = "index.json";
constexpr const char* kOciMarker = "oci-layout";
constexpr std::string_view kDocumentKeys[] = {"\"layers\"", "\"Layers\"", "\"manifests\"",
                                              "\"rootfs\"", "\"Env\"",    "\"architecture\""};

// docs/reference/inputs.md lists these limits for users.
constexpr std::size_t kMaxLayers = 4096;
constexpr std::size_t kMaxManifests = 1024;

const Json& list_in(const Json& object, const char* key) {
  static const Json none = Json::array();
  return field_of(object, key).is_array() ? field_of(object, key) : none;
}

std::string text_in(const Json& object, const char* key) {
  return field_of(object, key).is_string() ? field_of(object, key).get<std::string>() : "";
}

std::vector<std::string> texts_in(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const Json& text : list_in(object, key)) {
    if (text.is_string()) texts.push_back(text.get<std::string>());
  }
  return texts;
}

void take_platform(const Json& from, ContainerImage& image) {
  if (text_in(from, "architecture").empty()) return;
  image.os = text_in(from, "os");
  image.architecture = text_in(from, "architecture");
  if (!text_in(from, "variant").empty()) image.variant = text_in(from, "variant");
}

bool is_digest(std::string_view name) {
  constexpr std::size_t kDigits = 64;
  consume(name, "sha256:");
  return name.size() >= kDigits && name.find_first_not_of("0123456789abcdef") >= kDigits;
}

class LayoutReader {
 public:
  explicit LayoutReader(const LayoutFiles& files) : files_(files) {}

  Layout read() && {
    const Json docker = parse(kDockerIndex);
    if (docker.is_array()) {
      for (const Json& image : docker) add_docker_image(image);
    } else if (docker.is_object()) {
      add_skopeo_images(docker);
    } else if (is_here(kDockerIndex) && is_here(kDockerMarker)) {
      damaged(cat("the image's manifest ", kDockerIndex, " is damaged"));
    }
    add_oci_index();
    return std::move(layout_);
  }

 private:
  std::optional<std::string> text_of(const std::string& path) const {
    if (!lies_within_layout(path)) return std::nullopt;
    return files_.read(path);
  }
  bool is_here(const std::string& path) const { return text_of(path).has_value(); }

  /// Null where it is missing or is not JSON.
  Json parse(const std::string& path) const { return parse_json(text_of(path).value_or("")); }

  std::string blob_of(const Json& descriptor) const {
    std::string digest = text_in(descriptor, "digest");
    if (has_flat_blobs_) return member_path(digest.substr(digest.find(':') + 1));
    std::replace(digest.begin(), digest.end(), ':', '/');
    return member_path("blobs/" + digest);
  }

  void add_docker_image(const Json& entry) {
    Layout::Image image;
    image.config = member_path(text_in(entry, "Config"));
    for (const std::string& layer : texts_in(entry, "Layers")) {
      image.layers.push_back(member_path(layer));
    }
    const std::vector<std::string> tags = texts_in(entry, "RepoTags");
    if (!tags.empty()) image.about.name = tags.front();
    // Other programs write a manifest.json with "Layers" too.
    if (entry.contains("Config") || has_any_part(image)) add(std::move(image));
  }

  /// It is one image's manifest, or with `--all` an index of those that lie beside it.
  void add_skopeo_images(const Json& manifest) {
    has_flat_blobs_ = true;
    add_oci_image(manifest, {});
    const Json& listed = list_in(manifest, "manifests");
    if (listed.size() > kMaxManifests) refuse(kMaxManifests, "manifests");
    for (std::size_t i = 0; i < listed.size() && !is_over_limit_; ++i) {
      add_oci_image(parse(blob_of(listed[i]) + ".manifest.json"), described(listed[i], {}));
    }
    has_flat_blobs_ = false;
  }

  void add_oci_image(const Json& manifest, const ContainerImage& about) {
    Layout::Image image{about, blob_of(field_of(manifest, "config")), {}};
    for (const Json& layer : list_in(manifest, "layers")) {
      const std::string type = text_in(layer, "mediaType");
      if (!layer.contains("digest")) continue;
      if (type.empty() || contains(type, "tar")) {
        image.layers.push_back(blob_of(layer));
        const Json& size = field_of(layer, "size");
        if (size.is_number_unsigned()) size.get_to(layout_.stated_bytes[blob_of(layer)]);
      } else {
        layout_.artifacts.insert(blob_of(layer));
      }
    }
    // Of a platform that was not saved, the manifest may be all that is left.
    if (has_any_part(image)) add(std::move(image));
  }

  /// An index may name more indexes, and the manifests of platforms that were not saved.
  void add_oci_index() {
    std::vector<std::pair<std::string, ContainerImage>> listed{{kOciIndex, {}}};
    std::set<std::string> seen;
    bool lacks_index = false;
    for (std::size_t next = 0; next < listed.size() && !is_over_limit_; ++next) {
      const auto [path, about] = listed[next];
      const Json document = parse(path);
      if (!document.is_object() && (next > 0 ? is_here(path) : is_here(kOciMarker))) {
        damaged(cat("the image's manifest ", path, " is damaged"));
      }
      add_oci_image(document, about);
      for (const Json& descriptor : list_in(document, "manifests")) {
        if (!descriptor.contains("digest") || !seen.insert(blob_of(descriptor)).second) continue;
        listed.emplace_back(blob_of(descriptor), described(descriptor, about));
        if (is_here(blob_of(descriptor))) continue;
        const std::string type = text_in(descriptor, "mediaType");
        // A whole image, as against one of an image's platforms.
        const bool is_tag =
            !described(descriptor, {}).name.empty() && !descriptor.contains("platform");
        if (contains(type, "image.index") || contains(type, "manifest.list")) {
          lacks_index = true;
        } else if (next == 0 && is_tag && is_here(kOciMarker)) {
          damaged(cat("the manifest of the image ", listed.back().second.name, " is missing"));
        }
      }
      // Without it there is no telling which manifests are meant, so all are.
      if (lacks_index && next + 1 == listed.size()) {
        for (const std::string& manifest : stored_manifests()) {
          if (seen.insert(manifest).second) listed.emplace_back(manifest, ContainerImage());
        }
        lacks_index = false;
      }
      if (listed.size() > kMaxManifests) refuse(kMaxManifests, "manifests");
    }
    const bool has_nothing = layout_.is_empty() && layout_.artifacts.empty();
    if (has_nothing && listed.size() > 1 && is_here(kOciMarker)) {
      damaged("none of the images that its index lists is there");
    }
  }

  std::vector<std::string> stored_manifests() const {
    const std::string folder = "blobs/sha256/";
    std::vector<std::string> paths;
    for (const std::string& name : files_.list(folder)) {
      if (!list_in(parse(folder + name), "layers").empty()) paths.push_back(folder + name);
    }
    return paths;
  }

  static ContainerImage described(const Json& descriptor, ContainerImage image) {
    for (const char* key : {"org.opencontainers.image.ref.name", "io.containerd.image.name"}) {
      const std::string name = text_in(field_of(descriptor, "annotations"), key);
      if (!name.empty()) image.name = name;
    }
    take_platform(field_of(descriptor, "platform"), image);
    return image;
  }

  bool has_any_part(const Layout::Image& image) const {
    if (image.layers.empty()) return false;
    return is_here(image.config) ||
           any(image.layers, [&](const auto& layer) { return is_here(layer); });
  }

  void add(Layout::Image image) {
    // Docker lists an image in both ways.
    const auto is_same = [&](const Layout::Image& other) {
      return other.config == image.config && other.layers == image.layers;
    };
    if (image.layers.empty() || is_over_limit_) return;
    if (Layout::Image* known = find_first(layout_.images, is_same)) {
      if (known->about.name.empty()) known->about.name = image.about.name;
      return;
    }
    stacked_ += image.layers.size();
    if (stacked_ > kMaxLayers) return refuse(kMaxLayers, "layers");
    const Json config = parse(image.config);
    if (!config.is_object() && is_here(image.config) && is_digest(file_name(image.config))) {
      damaged(cat("the image's configuration ", image.config, " is damaged"));
    }
    take_platform(config, image.about);
    image.about.env = texts_in(field_of(config, "config"), "Env");
    layout_.layers.insert(image.layers.begin(), image.layers.end());
    layout_.images.push_back(std::move(image));
  }

  void damaged(std::string cause) {
    layout_.errors.push_back({ErrorCode::damaged, "", std::move(cause)});
  }

  void refuse(std::size_t limit, const char* what) {
    layout_.errors.push_back(
        {ErrorCode::over_limit, "", cat("over the limit of ", limit, ' ', what)});
    is_over_limit_ = true;
  }

  const LayoutFiles& files_;
  Layout layout_;
  bool has_flat_blobs_ = false;  ///< skopeo's `dir:` keeps them beside its manifests.
  std::size_t stacked_ = 0;
  bool is_over_limit_ = false;
};

bool is_blob(std::string_view path) {
  return starts_with(path, "blobs/") || contains(path, "/blobs/") || is_digest(file_name(path));
}

}  // namespace

bool Layout::owns(const std::string& path) const {
  if (layers.count(path) > 0) return true;
  const bool is_stored = starts_with(path, "blobs/") && is_digest(file_name(path));
  return (is_stored && artifacts.count(path) == 0) || is_image_index(path) || path == kOciMarker;
}

bool is_image_index(std::string_view name) { return name == kDockerIndex || name == kOciIndex; }

bool may_be_layer(std::string_view path) { return is_blob(path) || file_name(path) == "layer.tar"; }

bool is_saved_layer(std::string_view path) {
  if (consume(path, "blobs/sha256/")) return is_digest(path);
  return is_digest(path) && ends_with(path, "/layer.tar");
}

bool may_be_document(std::string_view path, std::string_view text) {
  constexpr std::string_view kFixedNames[] = {kOciMarker, kDockerIndex, kDockerMarker};
  if (is_blob(path) || includes(kFixedNames, file_name(path))) return true;
  return ends_with(path, ".json") &&
         any(kDocumentKeys, [&](std::string_view key) { return contains(text, key); });
}

bool lies_within_layout(std::string_view path) {
  return !starts_with(path, "../") && !contains(path, "\\");
}

Layout read_layout(const LayoutFiles& files) { return LayoutReader(files).read(); }

}  // namespace cuprobe
