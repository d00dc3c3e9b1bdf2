#include "tool/inventory/inventory.hpp"

namespace cuprobe {
namespace {

template <class T>
void move_all(std::vector<T>& from, std::vector<T>& to) {
  std::move(from.begin(), from.end(), std::back_inserter(to));
}

std::string_view without_last_slash(std::string_view path) {
  if (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

/// What follows `folder` in `glob`. An image in a folder has '!' in place of the slash.
std::optional<std::string> after_folder(std::string_view glob, std::string_view folder) {
  if (!consume(glob, folder) || !(consume(glob, "/") || consume(glob, "!"))) return std::nullopt;
  return std::string(glob);
}

}  // namespace

void Inventory::add(Result<Binary> read, bool always_list) {
  if (!read) return errors.push_back(read.error());
  for (const std::string& name : summarize(*read).runtime_compilers) runtime_compilers.insert(name);
  if (always_list || has_device_code(*read)) {
    code.push_back({Location(read->path), std::move(*read)});
  } else {
    ++unlisted;
  }
}

void Inventory::add(Inventory other) {
  move_all(other.code, code);
  move_all(other.manifests, manifests);
  move_all(other.host_files, host_files);
  move_all(other.links, links);
  move_all(other.images, images);
  move_all(other.loader_caches, loader_caches);
  move_all(other.errors, errors);
  move_all(other.not_found, not_found);
  move_all(other.unread_data, unread_data);
  for (const auto& [glob, count] : other.left_out) {
    left_out[glob].files += count.files;
    left_out[glob].folders += count.folders;
  }
  unlisted += other.unlisted;
  runtime_compilers.merge(other.runtime_compilers);
}

void Inventory::move_to(const Location& file) {
  for (CodeFile& each : code) {
    each.location.move_to(file);
    each.binary.path = each.location.text();
  }
  for (Manifest& manifest : manifests) manifest.location.move_to(file);
  for (HostFile& host : host_files) host.location.move_to(file);
  for (Link& link : links) {
    link.location.move_to(file);
    if (link.original) link.original->move_to(file);
  }
  for (ContainerImage& image : images) image.top.move_to(file);
  for (LoaderCache& cache : loader_caches) cache.location.move_to(file);
  for (Error& data : unread_data) data.path.insert(0, file.text());
  for (Error& error : errors) error.path.insert(0, file.text());
}

std::string ContainerImage::platform() const {
  std::vector<std::string> parts{os, architecture, variant};
  remove_where(parts, [](const std::string& part) { return part.empty(); });
  return join(parts, "/");
}

std::string ContainerImage::path() const { return top.text().substr(0, top.text().size() - 1); }

std::optional<std::string> ContainerImage::variable(const std::string& key) const {
  std::optional<std::string> value;
  for (std::string_view entry : env) {
    if (consume(entry, key + '=')) value = entry;
  }
  return value;
}

bool Inventory::is_empty() const {
  return code.empty() && manifests.empty() && host_files.empty() && links.empty() &&
         images.empty() && loader_caches.empty() && errors.empty() && unread_data.empty() &&
         left_out.empty() && runtime_compilers.empty();
}

Exclusions Exclusions::for_file(const std::vector<std::string>& globs, std::string_view path) {
  return {globs, path.substr(0, path.rfind('/') + 1), ""};
}

Exclusions Exclusions::for_folder(const std::vector<std::string>& globs, std::string_view path) {
  const std::string above = cat(path, ends_with(path, "/") ? "" : "/");
  return {globs, above, file_name(without_last_slash(path))};
}

Exclusions::Exclusions(const std::vector<std::string>& globs, std::string_view above,
                       std::string_view folder_name)
    : above_bytes_(above.size()) {
  std::string_view typed_folder = above;
  consume(typed_folder, "./");
  if (!typed_folder.empty()) typed_folder.remove_suffix(1);
  for (const std::string& typed : globs) {
    if (find_with(rules_, &Rule::typed, typed) != nullptr) continue;
    const std::string slashed = with_slashes(typed);
    std::string_view glob = without_last_slash(slashed);
    consume(glob, "./");
    Rule& rule = rules_.emplace_back(Rule{typed, std::string(glob), {}});
    if (auto rest = after_folder(glob, typed_folder)) rule.from_input.push_back(std::move(*rest));
    if (consume(glob, "*/") || consume(glob, "**/")) rule.from_input.emplace_back(glob);
    auto rest = folder_name.empty() ? std::nullopt : after_folder(glob, folder_name);
    if (rest) rule.from_input.push_back(std::move(*rest));
  }
}

bool Exclusions::matches(const Rule& rule, std::string_view path) const {
  if (path.size() <= above_bytes_) return false;
  path.remove_prefix(above_bytes_);
  const auto leads = [&](const std::string& glob) { return glob_matches_leading(glob, path); };
  if (any(rule.from_input, leads)) return true;
  while (!leads(rule.anywhere)) {
    const std::size_t end = path.find_first_of("/!");
    if (end == std::string_view::npos) return false;
    path.remove_prefix(end + 1);
  }
  return true;
}

bool Exclusions::matches(std::string_view path) const {
  return any(rules_, [&](const Rule& rule) { return matches(rule, path); });
}

bool Exclusions::drop(std::string_view path, Inventory& inventory,
                      std::size_t LeftOut::*count) const {
  bool dropped = false;
  for (const Rule& rule : rules_) {
    if (!matches(rule, path)) continue;
    inventory.left_out[rule.typed].*count += 1;
    dropped = true;
  }
  return dropped;
}

}  // namespace cuprobe
