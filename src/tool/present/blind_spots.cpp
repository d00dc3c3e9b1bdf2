// The name and the reason of each kind of blind spot.
#include <cuprobe/run.hpp>

#include "core/base/ranges.hpp"
#include "tool/present/run_page.hpp"

namespace cuprobe {
namespace {

struct KindRow {
  BlindSpotKind kind;
  const char* id;
  const char* reason;
};

constexpr KindRow kKinds[] = {
    {BlindSpotKind::static_program, "static_program", "it is linked statically"},
    {BlindSpotKind::privileged_program, "privileged_program",
     "it is setuid or the like, so the dynamic linker ignores LD_PRELOAD"},
    {BlindSpotKind::cleared_environment, "cleared_environment",
     "it was started with a cleared environment, or with LD_PRELOAD replaced"},
    {BlindSpotKind::not_preloaded, "not_preloaded",
     "it did not take the preloaded library, or ended before it could"},
    {BlindSpotKind::old_runtime, "old_runtime",
     "it holds the runtime of CUDA 11 or older, which loads code by private calls"},
    {BlindSpotKind::bypassed, "bypassed", "the driver was used in a way that cannot be followed"},
    {BlindSpotKind::still_running, "still_running",
     "processes that the command started were still running"},
    {BlindSpotKind::events_lost, "events_lost",
     "a process could not write its events: the disk is full, the user changed, or the cap was "
     "reached"},
    {BlindSpotKind::no_temporary_folder, "no_temporary_folder", "no temporary folder will do"},
};

const KindRow* row_of(BlindSpotKind kind) {
  return find_first(kKinds, [&](const KindRow& row) { return row.kind == kind; });
}

}  // namespace

const char* to_string(BlindSpotKind kind) {
  const KindRow* row = row_of(kind);
  return row != nullptr ? row->id : "unknown";
}

const char* reason_of(BlindSpotKind kind) { return row_of(kind)->reason; }

}  // namespace cuprobe
