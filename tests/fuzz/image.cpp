// Cubin and PTX, without the compression that would hide them from the fuzzer.
#include "core/base/source.hpp"
#include "core/binary/cubin.hpp"
#include "core/binary/ptx.hpp"
#include "target.hpp"

void fuzz(std::string_view bytes) {
  cuprobe::read_ptx(bytes);
  for (const auto read : {cuprobe::read_cubin, cuprobe::read_cubin_start}) {
    const auto contents = cuprobe::guarded("", [&] { return read(bytes); });
    require(contents || !contents.error().cause.empty());
  }
}
