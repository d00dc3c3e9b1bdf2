// Decides which signals end the command.
#pragma once

namespace cuprobe {

/// From now on, a write to a pipe that nobody reads fails, and does not end the process.
void survive_closed_pipes();

/// The signals that programs use for their own ends no longer end this process, as when one is
/// still sent to a command that has finished. A child gets them as before.
void survive_late_signals();

/// Ends this process by that signal, without a core dump. It returns only where the system ignores
/// the signal, as for the first process of a container.
void die_of_signal(int signal);

}  // namespace cuprobe
