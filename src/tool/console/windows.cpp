// Sets up the command's arguments and terminal, on Windows.
#include "core/os/windows.hpp"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "tool/console/console.hpp"

namespace cuprobe {
namespace {

/// The console outlives the command, so it gets its code page back.
class Utf8Console {
 public:
  Utf8Console() { ::SetConsoleOutputCP(CP_UTF8); }
  Utf8Console(const Utf8Console&) = delete;
  Utf8Console& operator=(const Utf8Console&) = delete;
  ~Utf8Console() {
    (void)std::fflush(nullptr);
    ::SetConsoleOutputCP(before_);
  }

 private:
  UINT before_ = ::GetConsoleOutputCP();
};

}  // namespace

// The arguments of `main` are in the ANSI code page, which cannot spell every name.
std::vector<std::string> start_console(int /*argc*/, char** /*argv*/) {
  static const Utf8Console console;
  for (std::FILE* stream : {stdout, stderr}) ::_setmode(::_fileno(stream), _O_BINARY);

  int count = 0;
  const std::unique_ptr<wchar_t*[], decltype(&::LocalFree)> wide(
      ::CommandLineToArgvW(::GetCommandLineW(), &count), ::LocalFree);
  std::vector<std::string> arguments;
  arguments.reserve(count);
  for (int i = 0; i < count; ++i) arguments.push_back(from_wide(wide[i]));
  return arguments;
}

bool is_ansi_terminal(std::FILE* stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the C runtime keeps a handle as a number.
  auto* const console = reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream)));
  DWORD mode = 0;
  return ::GetConsoleMode(console, &mode) != 0 &&
         ::SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

}  // namespace cuprobe
