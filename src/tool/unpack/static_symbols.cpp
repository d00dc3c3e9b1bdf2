// Names that the static libraries of the standalone command and the wheel refer to.

#include <array>
#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier): libarchive's own names.
extern "C" {

// libarchive's tables of calls for encrypted zips. It reads them only once it has a passphrase, and
// we never give it one. The real ones would bring in all of nettle or OpenSSL.
std::array<void (*)(), 32> __archive_cryptor;
std::array<void (*)(), 32> __archive_hmac;

// See packaging/standalone/meson.build.
std::FILE* bzip2_stdin = stdin;
std::FILE* bzip2_stdout = stdout;
std::FILE* bzip2_stderr = stderr;
}
// NOLINTEND(bugprone-reserved-identifier)
