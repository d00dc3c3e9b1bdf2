// Finds the bytes of the device code that a load hands to the driver.
#include "tool/watch/device_code.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "tool/watch/basics.hpp"
#include "tool/watch/driver_calls.hpp"
#include "tool/watch/event.hpp"

namespace cuprobe::watch {
namespace {

constexpr const char* kWrapperMagic = "\xB1\x43\x62\x46";
constexpr const char* kContainerMagic = "\x50\xED\x55\xBA";
constexpr int kLinkSizeAt = 3;  ///< Only cuLinkAddData is told a size, in this argument.

struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;  ///< This is 2 for a device link.
  const char* container;
};

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

template <class T>
T read_at(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Finds the size from those bytes alone that the driver must read too.
std::uint64_t size_of(const char* code) {
  if (starts_with(code, kContainerMagic)) {
    const auto header = read_at<ContainerHeader>(code);
    return header.header_size + header.entries_size;
  }
  if (!starts_with(code, ELFMAG)) return std::strlen(code);
  const auto header = read_at<Elf64_Ehdr>(code);
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

}  // namespace

Code::Code(const Use& load) : bytes(static_cast<const char*>(load.subject())) {
  if (load.text() != nullptr) {
    map_file(load.text());
  } else if (bytes != nullptr && load.call.action == Action::add_to_link) {
    size = reinterpret_cast<std::uintptr_t>(load.arguments[kLinkSizeAt]);
  } else if (bytes != nullptr) {
    if (starts_with(bytes, kWrapperMagic)) {
      const auto wrapper = read_at<Wrapper>(bytes);
      is_device_link = wrapper.version == 2;
      bytes = wrapper.container;
    }
    if (bytes != nullptr) size = size_of(bytes);
  }
}

Code::~Code() {
  if (is_mapped_) munmap(const_cast<char*>(bytes), size);
}

void Code::map_file(const char* path) {
  const KeepErrno keep_errno;
  const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return;
  const off_t end = lseek(file, 0, SEEK_END);
  const void* mapped = mmap(nullptr, end, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (mapped == MAP_FAILED) return;
  is_mapped_ = true;
  bytes = static_cast<const char*>(mapped);
  size = end;
}

std::uint64_t hash_of_code(const char* bytes, std::uint64_t size) {
  constexpr std::uint64_t kPage = 4096;
  const KeepErrno keep_errno;
  std::uint64_t readable = kPage - reinterpret_cast<std::uintptr_t>(bytes) % kPage;
  // rt_sigprocmask reads its second argument before it refuses its first, so it tests a page.
  while (readable < size && syscall(SYS_rt_sigprocmask, -1, bytes + readable, nullptr, 8) != 0 &&
         errno != EFAULT) {
    readable += kPage;
  }
  return hash_of(bytes, std::min(size, readable));
}

}  // namespace cuprobe::watch
