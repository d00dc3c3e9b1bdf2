// Cubin and PTX, without the compression that would hide them from the fuzzer.
#include "binary/cubin.hpp"
#include "binary/ptx.hpp"
#include "support/failure.hpp"
#include "target.hpp"

void fuzz(std::string_view bytes) {
  cuprobe::read_ptx(bytes);
  for (const auto read : {cuprobe::read_cubin, cuprobe::glance_at_cubin}) {
    const auto contents = cuprobe::guarded("", [&] { return read(bytes); });
    require(contents || !contents.error().cause.empty());
  }
}
