// The words for each kind of problem.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <cuprobe/package.hpp>

#include "tool/advice/actions.hpp"
#include "tool/facts/packages.hpp"
#include "tool/facts/survey.hpp"
#include "tool/present/page.hpp"
#include "tool/rules/causes.hpp"
#include "tool/rules/diagnostic.hpp"
#include "tool/rules/package_verdict.hpp"
#include "tool/rules/situation.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe {

/// One cause, with all that its words are made from.
struct Telling {
  const RootCause& cause;
  const Diagnostic& diagnostic;  ///< The cause's lead.
  const Situation& situation;
  const Survey& survey;
  const Verdicts& verdicts;
  const Advice& advice;

  /// The package that the diagnostic is told of. It must have one.
  const Distribution& package() const { return *diagnostic.package; }
};

Message message_for(const RootCause& cause, const Situation& situation, const Verdicts& verdicts);

/// What the actions do, as a sentence.
std::string help_for(const Advice& advice, const Survey& survey);
/// What else the user must know of them: how long they last, or why there is no command.
std::vector<std::string> caveats_for(const Advice& advice, bool has_command);

// Each gives the headline, the evidence, and the help for when there is no action. Where there is
// one, that goes before this help, so Message::more_help must not lean on either.

Message describe(const MachineFault& problem, const Telling& telling);
Message describe(const NoGpu& problem, const Telling& telling);
Message describe(const NoDeviceCode& problem, const Telling& telling);
Message describe(const InputNotRead& problem, const Telling& telling);
Message describe(const ComputeProhibited& problem, const Telling& telling);
Message describe(const JitCompilerMissing& problem, const Telling& telling);
Message describe(const DeviceNumberPastMask& problem, const Telling& telling);
Message describe(const ImageNeedsNewerDriver& problem, const Telling& telling);
Message describe(const ImageUsesCompat& problem, const Telling& telling);
Message describe(const ImageForOtherProcessor& problem, const Telling& telling);

Message describe(const PackageTrouble& problem, const Telling& telling);
Message describe(const FileTrouble& problem, const Telling& telling);
Message describe(const DriverOlderThanRuntime& problem, const Telling& telling);

Message describe(const LibraryMissing& problem, const Telling& telling);
Message describe(const LibraryOutOfReach& problem, const Telling& telling);
Message describe(const LibraryMismatch& problem, const Telling& telling);
Message describe(const LibraryUnloadable& problem, const Telling& telling);
Message describe(const ProgramLibraryMissing& problem, const Telling& telling);
Message describe(const ProgramLoadsOwnLibcuda& problem, const Telling& telling);

Message describe(const BuiltForOtherFramework& problem, const Telling& telling);
Message describe(const NoBuildForThisCuda& problem, const Telling& telling);
Message describe(const CpuOnlyBuild& problem, const Telling& telling);
Message describe(const NoCudaInProgram& problem, const Telling& telling);
Message describe(const GpuBuildOverwritten& problem, const Telling& telling);
Message describe(const FileClaimedTwice& problem, const Telling& telling);
Message describe(const PackageIncomplete& problem, const Telling& telling);
Message describe(const MetadataDamaged& problem, const Telling& telling);

Message describe(const CompilerMismatch& problem, const Telling& telling);
Message describe(const NvccMismatch& problem, const Telling& telling);
Message describe(const CompilesAtRunTime& problem, const Telling& telling);

/// A Message of these three parts. message_for() adds the rest.
inline Message saying(std::string headline, std::vector<std::string> evidence, std::string help) {
  Message message;
  message.headline = std::move(headline);
  message.evidence = std::move(evidence);
  message.help = std::move(help);
  return message;
}

/// The package's public record, with the reason, the fix and the command of each outcome.
CheckedPackage explain(const JudgedPackage& judged, const Situation& situation,
                       const Verdicts& verdicts);

/// Null for none.
const char* explain(PackageDoubt doubt);

}  // namespace cuprobe
