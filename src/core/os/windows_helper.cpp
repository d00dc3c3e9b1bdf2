// cuprobe-helper.exe PIPE [NAME=VALUE]...: holds the driver for windows_child.cpp.
#include <array>
#include <cstdlib>
#include <string>

#include "core/os/child.hpp"
#include "core/os/windows.hpp"

using cuprobe::Message;

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  // A crash must end it at once, with no dialog and no debugger.
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  ::SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* fault) -> LONG {
    return ::TerminateProcess(::GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
  });
  for (int i = 2; i < argc; ++i) ::_putenv(argv[i]);

  HANDLE host =
      ::CreateFileA(argv[1], GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  DWORD moved = 0;
  const auto receive = [&](char* out, std::size_t size) {
    for (std::size_t done = 0; done < size; done += moved) {
      if (::ReadFile(host, out + done, size - done, &moved, nullptr) == 0) std::_Exit(0);
    }
  };
  std::string payload;  // Kept until the next one, since a module may refer to its image.
  for (Message message;;) {
    receive(reinterpret_cast<char*>(&message), sizeof message);
    if (message.payload_bytes > 0) payload.resize(message.payload_bytes);
    receive(payload.data(), message.payload_bytes);
    if (message.kind == Message::Kind::open) {
      HMODULE module = cuprobe::load_dll(cuprobe::to_wide(payload));
      message.address = module;
      message.status = static_cast<int>(::GetLastError());
      std::array<wchar_t, sizeof message.text / 4> path{};  // So that it fits as UTF-8.
      ::GetModuleFileNameW(module, path.data(), path.size());
      cuprobe::from_wide(path.data()).copy(message.text.data(), message.text.size());
    } else if (message.kind == Message::Kind::find) {
      auto* const module = static_cast<HMODULE>(message.address);
      message.address = reinterpret_cast<void*>(::GetProcAddress(module, payload.c_str()));
    } else {
      message.status = cuprobe::invoke(message, payload.c_str());
    }
    ::WriteFile(host, &message, sizeof message, &moved, nullptr);
  }
}
