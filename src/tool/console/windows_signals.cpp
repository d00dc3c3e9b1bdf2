// Does nothing about signals, since Windows has none of these.
#include "tool/console/signals.hpp"

namespace cuprobe {

void survive_closed_pipes() {}

void survive_late_signals() {}

void die_of_signal(int /*signal*/) {}

}  // namespace cuprobe
