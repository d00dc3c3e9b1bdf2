// <windows.h>, and the conversions between its conventions and ours. What the command and the
// helper use of it is inline.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cuprobe {

inline std::wstring to_wide(std::string_view utf8) {
  std::wstring wide(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, wide.data(), size));
  return wide;
}

inline std::string from_wide(std::wstring_view wide) {
  std::string utf8(3 * wide.size(), '\0');
  utf8.resize(::WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                    utf8.data(), static_cast<int>(utf8.size()), nullptr, nullptr));
  return utf8;
}

/// The text of a call that takes a buffer and its size, and returns the text's length where it
/// fits, at least the size where it does not, and 0 where it fails.
template <class Call>
std::optional<std::wstring> fetch_text(Call call) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length == 0) return std::nullopt;
    if (length < text.size()) return text.substr(0, length);
  }
}

struct HandleCloser {
  void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

/// Keeps Windows from showing a dialog about an empty drive or a bad DLL, for one scope.
class NoErrorDialogs {
 public:
  NoErrorDialogs() { ::SetThreadErrorMode(SEM_FAILCRITICALERRORS, &before_); }
  NoErrorDialogs(const NoErrorDialogs&) = delete;
  NoErrorDialogs& operator=(const NoErrorDialogs&) = delete;
  ~NoErrorDialogs() {
    const DWORD error = ::GetLastError();
    ::SetThreadErrorMode(before_, nullptr);
    ::SetLastError(error);
  }

 private:
  DWORD before_ = 0;
};

/// Never from the working folder or from PATH, where someone else may have left a DLL.
inline HMODULE load_dll(const std::wstring& name) {
  const NoErrorDialogs quiet;
  const DWORD places = name.find(L'\\') == std::wstring::npos
                           ? LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
                           : LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32;
  return ::LoadLibraryExW(name.c_str(), nullptr, places);
}
std::string why_not_loaded(DWORD error);

// Between our paths and those that Windows takes and gives.

/// Absolute, with `\`, and behind `\\?\` where it would be too long without.
std::wstring native_path(const std::string& path);
/// The same, but a bare name stays one.
std::wstring native_name(const std::string& name);
/// With `/`, and without `\\?\`.
std::string portable_path(std::wstring_view path);

/// The file of a loaded module; of the executable for null.
std::optional<std::string> module_path(HMODULE module);

}  // namespace cuprobe
