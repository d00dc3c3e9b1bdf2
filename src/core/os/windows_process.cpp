// The modules of this process, and the loading of DLLs, on Windows.
#include <array>

#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"
#include "core/os/thread_child.hpp"
#include "core/os/windows.hpp"

// This needs <windows.h> first.
#include <psapi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/source.hpp"

namespace cuprobe {
namespace {

std::uint64_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

class MemorySource final : public MappedSource {
 public:
  using MappedSource::MappedSource;

 private:
  /// Unlike a plain copy, this gives an error in place of a fault.
  void read_memory(std::uint64_t address, char* out, std::size_t size) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): addresses travel as numbers.
    const auto* from = reinterpret_cast<const void*>(address);
    if (::ReadProcessMemory(::GetCurrentProcess(), from, out, size, nullptr) == 0) {
      fail(ErrorCode::unreadable, "its memory cannot be read");
    }
  }
};

struct Headers {
  IMAGE_NT_HEADERS image;
  std::vector<IMAGE_SECTION_HEADER> sections;
};

Headers read_headers(Source& module) {
  const std::uint64_t start = module.read_value<IMAGE_DOS_HEADER>(0, "the DOS header").e_lfanew;
  const auto image = module.read_value<IMAGE_NT_HEADERS>(start, "the PE header");
  const Range table{
      start + offsetof(IMAGE_NT_HEADERS, OptionalHeader) + image.FileHeader.SizeOfOptionalHeader,
      image.FileHeader.NumberOfSections * sizeof(IMAGE_SECTION_HEADER)};
  return {image, module.read_array<IMAGE_SECTION_HEADER>(table, "the section table")};
}

std::vector<Mapping> mappings_at(std::uint64_t base) {
  // The headers lie at the start, well within the unit in which Windows hands out addresses.
  MemorySource start({Mapping{{base, 64 * kKiB}}});
  const Headers headers = read_headers(start);
  std::vector<Mapping> mappings{Mapping{{base, headers.image.OptionalHeader.SizeOfHeaders}}};
  for (const IMAGE_SECTION_HEADER& section : headers.sections) {
    const DWORD size = std::min(section.Misc.VirtualSize, section.SizeOfRawData);
    const bool executable = (section.Characteristics & IMAGE_SCN_MEM_EXECUTE) != 0;
    if (size == 0) continue;
    mappings.push_back(
        {{base + section.VirtualAddress, size}, section.PointerToRawData, executable});
  }
  return mappings;
}

std::vector<HMODULE> module_handles() {
  // The call can fail while another thread changes the list.
  constexpr int kAttempts = 8;
  std::vector<HMODULE> handles(256);
  for (int i = 0; i < kAttempts; ++i) {
    const auto room = static_cast<DWORD>(handles.size() * sizeof(HMODULE));
    DWORD needed = 0;
    if (::K32EnumProcessModules(::GetCurrentProcess(), handles.data(), room, &needed) == 0) {
      continue;
    }
    handles.resize(needed / sizeof(HMODULE));
    if (needed <= room) return handles;
    handles.resize(2 * handles.size());
  }
  fail(ErrorCode::unavailable, "the list of this process's modules keeps changing");
}

/// The linker's time stamp and checksum, and the sections, tell one build from another.
bool is_same_build(const Headers& a, const Headers& b) {
  const auto is_same_section = [](const IMAGE_SECTION_HEADER& x, const IMAGE_SECTION_HEADER& y) {
    return x.Misc.VirtualSize == y.Misc.VirtualSize && x.PointerToRawData == y.PointerToRawData;
  };
  return a.image.FileHeader.TimeDateStamp == b.image.FileHeader.TimeDateStamp &&
         a.image.OptionalHeader.CheckSum == b.image.OptionalHeader.CheckSum &&
         std::equal(a.sections.begin(), a.sections.end(), b.sections.begin(), b.sections.end(),
                    is_same_section);
}

}  // namespace

std::vector<Module> loaded_modules(int pid) {
  if (pid != 0 && static_cast<DWORD>(pid) != ::GetCurrentProcessId()) {
    fail(ErrorCode::unavailable, "another process can be read only on Linux");
  }
  std::vector<Module> modules;
  for (HMODULE handle : module_handles()) {
    // Either fails only for one that has just been unloaded.
    auto path = module_path(handle);
    auto mappings = guarded("", [&] { return mappings_at(number_of(handle)); });
    if (path && mappings) modules.push_back({std::move(*path), false, std::move(*mappings)});
  }
  return modules;
}

std::uint64_t executable_address() { return number_of(::GetModuleHandleW(nullptr)); }

std::uint64_t module_address(const void* address) {
  MEMORY_BASIC_INFORMATION region{};
  const bool found = ::VirtualQuery(address, &region, sizeof region) != 0;
  return number_of(found && region.Type == MEM_IMAGE ? region.AllocationBase : address);
}

// A loaded DLL cannot be overwritten, but an update renames it and puts another in its place.
std::unique_ptr<Source> open_module_file(int /*pid*/, const Module& module) {
  auto file = guarded(module.path, [&] {
    auto opened = std::make_unique<FileSource>(module.path);
    MemorySource memory(module.mappings);
    if (!is_same_build(read_headers(*opened), read_headers(memory))) opened.reset();
    return opened;
  });
  return file ? std::move(*file) : nullptr;
}

std::unique_ptr<Source> open_module_memory(int /*pid*/, const Module& module) {
  return std::make_unique<MemorySource>(module.mappings);
}

std::optional<std::string> executable_path() { return module_path(nullptr); }

// The process's own, which the driver reads too. Each C runtime keeps a copy that may be stale.
std::optional<std::string> environment_variable(const char* name) {
  const std::wstring wide_name = to_wide(name);
  const auto value = fetch_text([&](wchar_t* out, DWORD size) {
    return ::GetEnvironmentVariableW(wide_name.c_str(), out, size);
  });
  if (value) return from_wide(*value);
  const bool is_set = ::GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0) != 0;
  return is_set ? std::optional<std::string>("") : std::nullopt;
}

// Windows has nothing like setuid: no program has more rights than the user who starts it.
bool is_privileged() { return false; }

namespace {

/// For a path such as `\Device\HarddiskVolume3\a.dll`.
std::wstring with_drive_letter(const std::wstring& path) {
  for (std::wstring drive = L"A:"; drive[0] <= L'Z'; ++drive[0]) {
    std::array<wchar_t, MAX_PATH> device{};
    if (::QueryDosDeviceW(drive.c_str(), device.data(), MAX_PATH) == 0) continue;
    const std::wstring start = std::wstring(device.data()) + L'\\';
    if (path.compare(0, start.size(), start) == 0) return drive + path.substr(start.size() - 1);
  }
  return LR"(\\?\GLOBALROOT)" + path;
}

}  // namespace

std::wstring native_name(const std::string& name) {
  return contains(with_slashes(name), "/") ? native_path(name) : to_wide(name);
}

// Windows's own sentences have holes for names that it does not give.
std::string why_not_loaded(DWORD error) {
  switch (error) {
    case ERROR_MOD_NOT_FOUND: return "it, or a DLL that it needs, was not found";
    case ERROR_PROC_NOT_FOUND: return "a DLL that it needs lacks a function";
    case ERROR_BAD_EXE_FORMAT: return "it is not a DLL for this processor";
    case ERROR_DLL_INIT_FAILED: return "its initialisation failed";
    case ERROR_ACCESS_DENIED: return "access is denied";
    default: return cat("Windows error ", error);
  }
}

SharedLibrary SharedLibrary::open(const std::string& name) {
  if (HMODULE module = load_dll(native_name(name))) return {module, ""};
  const DWORD error = ::GetLastError();
  return {nullptr, cat(name, ": ", why_not_loaded(error))};
}

SharedLibrary SharedLibrary::find_loaded(const std::string& name) {
  HMODULE module = nullptr;
  ::GetModuleHandleExW(0, native_name(name).c_str(), &module);
  return {module, ""};
}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle), name));
}

std::optional<std::string> SharedLibrary::path() const {
  return module_path(static_cast<HMODULE>(handle));
}

// No call lists those folders. Loaded as data, a DLL runs none of its code.
std::optional<std::string> find_in_added_dll_folders(const std::string& name) {
  const NoErrorDialogs quiet;
  HMODULE data = ::LoadLibraryExW(to_wide(name).c_str(), nullptr,
                                  LOAD_LIBRARY_AS_DATAFILE | LOAD_LIBRARY_SEARCH_USER_DIRS);
  if (data == nullptr) return std::nullopt;
  const auto path = fetch_text([&](wchar_t* out, DWORD size) {
    return ::K32GetMappedFileNameW(::GetCurrentProcess(), data, out, size);
  });
  ::FreeLibrary(data);
  if (!path) return std::nullopt;
  return portable_path(with_drive_letter(*path));
}

std::optional<std::string> system_library_path(const std::string& name) {
  const auto folder = fetch_text(::GetSystemDirectoryW);
  if (!folder) return std::nullopt;
  return cat(portable_path(*folder), '/', name);
}

namespace {

struct Start {
  std::function<void()> work;
  HMODULE own_module = nullptr;  ///< Held, so that the host cannot unload the code that is running.
};

DWORD WINAPI run(void* argument) {
  std::unique_ptr<Start> start(static_cast<Start*>(argument));
  HMODULE own_module = start->own_module;
  start->work();
  start.reset();
  ::FreeLibraryAndExitThread(own_module, 0);
}

}  // namespace

bool start_detached(std::function<void()> work) {
  auto start = std::make_unique<Start>(Start{std::move(work)});
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       reinterpret_cast<const wchar_t*>(&run), &start->own_module);
  const Handle thread(::CreateThread(nullptr, 0, run, start.get(), 0, nullptr));
  if (!thread) {
    ::FreeLibrary(start->own_module);
    return false;
  }
  (void)start.release();
  return true;
}

}  // namespace cuprobe
