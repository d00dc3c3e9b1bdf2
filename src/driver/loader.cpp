#include "driver/loader.hpp"

#include <atomic>

#include "driver/libcuda_file.hpp"
#include "platform/files.hpp"
#include "platform/search_path.hpp"
#include "platform/shared_library.hpp"
#include "support/log.hpp"

namespace cuprobe {
namespace {

/// Once loaded, a copy answers to its soname, and would pass for the loader's own choice.
std::atomic<void*> found_in_known_place{nullptr};

struct Found {
  SharedLibrary library;
  std::optional<std::string> path;  ///< Empty where there is no libcuda at all.
  DriverSource source = DriverSource::loader;
};

SharedLibrary try_to_open(const std::string& name) {
  SharedLibrary library = SharedLibrary::open(name);
  log::debug("tried ", name, ": ", library.handle != nullptr ? "loaded" : library.error);
  return library;
}

std::string chosen_path(const std::string& option) {
  std::string path = option.empty() ? environment_variable("CUPROBE_LIBCUDA").value_or("") : option;
  if (path.empty()) return path;
  if (is_privileged()) {
    log::warning("ignoring the path ", path, " in a privileged process");
    return "";
  }
  if (!contains(path, "/") && real_path(path)) path = "./" + path;
  const std::string within = cat(path, '/', kLibcuda);
  return real_path(within) ? within : path;
}

std::optional<Found> search_known_places(const std::string& root) {
  for (const std::string& path : libcuda_in_known_places(root)) {
    if (const auto kind = examine_libcuda(path).kind; kind != LibcudaFile::Kind::driver) {
      log::debug("passed over ", path, ": ", kind);
      continue;
    }
    SharedLibrary library = try_to_open(path);
    if (library.handle == nullptr) continue;
    found_in_known_place = library.handle;
    return Found{std::move(library), path, DriverSource::known_place};
  }
  return std::nullopt;
}

Found find_libcuda(const std::string& explicit_path, const std::string& root) {
  if (const std::string path = chosen_path(explicit_path); !path.empty()) {
    Found found{try_to_open(path), path, DriverSource::explicit_path};
    if (found.library.handle == nullptr && !real_path(path)) found.path.reset();
    return found;
  }
  // The loader gives the copy that is loaded already, if there is one.
  Found found{try_to_open(kLibcuda), {}, DriverSource::loader};
  if (found.library.handle != nullptr) {
    found.path = found.library.path();
    if (found.library.handle == found_in_known_place) found.source = DriverSource::known_place;
    return found;
  }
  // The error's words may be translated, but they start with the name of the file at fault.
  const std::string culprit = found.library.error.substr(0, found.library.error.find(": "));
  const auto candidates = SystemSearch(root).candidates(kLibcuda);
  if (!candidates.empty()) found.path = candidates[0].path;
  if (culprit != kLibcuda) {
    if (file_name(culprit) == kLibcuda || !found.path) found.path = culprit;
    return found;
  }
  if (auto known = search_known_places(root)) return std::move(*known);
  if (const auto others = libcuda_in_known_places(root); !found.path && !others.empty()) {
    const auto kind = examine_libcuda(others[0]).kind;
    if (kind >= LibcudaFile::Kind::empty) found = {{}, others[0], DriverSource::known_place};
  }
  return found;
}

std::string why_unloadable(const Found& found) {
  const auto kind = examine_libcuda(*found.path).kind;
  if (kind < LibcudaFile::Kind::empty) return "libcuda cannot be loaded: " + found.library.error;
  return cat("libcuda cannot be loaded: ", *found.path, " is ", kind);
}

/// Returns the first required symbol that is missing, or null.
const char* resolve(const SharedLibrary& library, Api& api) {
  enum class Need { required, optional };
  const char* missing = nullptr;
  const auto find = [&](const char* symbol, Need need) {
    void* address = library.symbol(symbol);
    log::debug(address != nullptr ? "resolved " : "libcuda has no ", symbol);
    if (address == nullptr && need == Need::required && missing == nullptr) missing = symbol;
    return address;
  };
#define CUPROBE_CALL(member, symbol, need, ...) \
  api.member = reinterpret_cast<decltype(api.member)>(find(#symbol, Need::need));
#include "driver/calls.inc"
#undef CUPROBE_CALL
  return missing;
}

}  // namespace

void Libcuda::give_up(const char* call, int code) {
  log::info(call, " gave ", status_name(code));
  driver.cuda_error = code;
  if (code == status::STUB_LIBRARY) {
    driver.state = DriverState::stub;
    driver.reason = driver.path.value_or(kLibcuda) + " is the toolkit's stub, not a driver";
    return;
  }
  driver.state = code == status::NO_DEVICE ? DriverState::no_devices : DriverState::init_failed;
  driver.reason = cat(call, " gave ", explain_status(code));
}

Libcuda load_libcuda(const std::string& explicit_path, const std::string& root) {
  const Found found = find_libcuda(explicit_path, root);
  Libcuda libcuda;
  Driver& driver = libcuda.driver;
  if (found.library.handle == nullptr && !found.path) {
    const bool named = found.source == DriverSource::explicit_path;
    driver.reason = named ? "the libcuda that was asked for is not there: " + found.library.error
                          : cat("no NVIDIA driver is installed (", kLibcuda, " was not found)");
    return libcuda;
  }
  driver.path = found.path;
  driver.source = found.source;
  driver.state = DriverState::unloadable;
  if (found.library.handle == nullptr) {
    driver.reason = why_unloadable(found);
    return libcuda;
  }
  if (const char* symbol = resolve(found.library, libcuda.api)) {
    driver.reason = cat(found.path.value_or(kLibcuda), " lacks the symbol ", symbol);
    return libcuda;
  }
  driver.state = DriverState::ready;
  if (found.source == DriverSource::known_place) {
    driver.reason = cat("the system loader did not find ", found.path.value_or(kLibcuda),
                        ", so a program's own loader may miss it too");
  }
  int version = 0;
  const int code = libcuda.api.driver_version(&version);
  if (code == status::STUB_LIBRARY) libcuda.give_up("cuDriverGetVersion", code);
  if (code == status::SUCCESS && version > 0) driver.version = cuda_version_from_number(version);
  return libcuda;
}

bool is_initialised(const std::string& explicit_path) {
  const std::string path = chosen_path(explicit_path);
  const SharedLibrary library = SharedLibrary::find_loaded(path.empty() ? kLibcuda : path);
  Api api;
  if (library.handle == nullptr || resolve(library, api) != nullptr) return false;
  int count = 0;
  return api.device_count(&count) != status::NOT_INITIALIZED;
}

}  // namespace cuprobe
