// The small helpers that every part of the preloaded library uses.
#pragma once

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cuprobe::watch {

/// Exports a function, so that the loader binds the program's calls of that name to it.
#define CUPROBE_EXPORT extern "C" [[gnu::visibility("default")]]

/// Restores `errno` at its end, since the program must find it as its own call left it.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

using Path = std::array<char, PATH_MAX>;

enum class Match { whole, prefix };

/// This compares by hand, because sanitizers call dlsym before their own strcmp works.
inline bool matches(const char* text, const char* wanted, Match match) {
  for (; *wanted != '\0'; ++text, ++wanted) {
    if (*text != *wanted) return false;
  }
  return match == Match::prefix || *text == '\0';
}

inline bool starts_with(const char* text, const char* prefix) {
  return matches(text, prefix, Match::prefix);
}

inline const char* base_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

inline std::uint64_t hash_of(const void* bytes, std::size_t size, std::uint64_t hash = 0) {
  const auto mix = [&](std::size_t at, std::size_t count) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + at, count);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  std::size_t at = 0;
  for (; at + sizeof hash <= size; at += sizeof hash) mix(at, sizeof hash);
  mix(at, size - at);
  return hash;
}

}  // namespace cuprobe::watch
