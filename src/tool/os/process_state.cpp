// Reads whether a process runs, is stopped or has ended, on Linux.
#include "tool/os/process_state.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {

char state_in(const std::string& stat_path) {
  const Descriptor file(::open(stat_path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  if (::read(file.get(), text.data(), text.size() - 1) <= 0) return '\0';
  const std::string_view line(text.data());
  const std::size_t name_end = line.rfind(") ");
  return name_end != std::string_view::npos ? text[name_end + 2] : '\0';
}

bool is_running(int pid) {
  const char state = state_in(cat("/proc/", pid, "/stat"));
  return state != '\0' && state != 'Z' && state != 'X';
}

}  // namespace cuprobe
