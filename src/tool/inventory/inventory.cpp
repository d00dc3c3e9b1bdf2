// Joins inventories, and gives their relative locations a place.
#include "tool/inventory/inventory.hpp"

#include <utility>

#include <cuprobe/summary.hpp>

#include "core/base/ranges.hpp"
#include "core/binary/summary.hpp"

namespace cuprobe {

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
  add_all(std::move(other.code), code);
  add_all(std::move(other.manifests), manifests);
  add_all(std::move(other.host_files), host_files);
  add_all(std::move(other.links), links);
  add_all(std::move(other.pythons), pythons);
  add_all(std::move(other.unread), unread);
  add_all(std::move(other.images), images);
  add_all(std::move(other.loader_caches), loader_caches);
  add_all(std::move(other.errors), errors);
  add_all(std::move(other.not_found), not_found);
  add_all(std::move(other.unread_data), unread_data);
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

bool Inventory::is_empty() const {
  return code.empty() && manifests.empty() && host_files.empty() && links.empty() &&
         images.empty() && loader_caches.empty() && errors.empty() && unread_data.empty() &&
         left_out.empty() && runtime_compilers.empty();
}

}  // namespace cuprobe
