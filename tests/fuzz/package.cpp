// Packages and container images, with random access and as a stream, and then the rules.
#include <sstream>

#include <cuprobe/survey.hpp>

#include "target.hpp"
#include "tool/engine/steps.hpp"
#include "tool/inventory/fleet.hpp"
#include "tool/inventory/reading.hpp"
#include "tool/inventory/survey.hpp"
#include "tool/present/check_report.hpp"
#include "tool/present/pages.hpp"
#include "tool/unpack/unpacker.hpp"

using namespace cuprobe;

namespace {

void use(FileContents contents, const Reading& reading) {
  unpack(contents, Location("input"), reading.exclusions);
  contents.inventory.move_to(Location("input"));
  for (const Error& error : contents.inventory.errors) {
    require(!error.cause.empty());
    require_printable(to_string(error));
  }
  for (const CodeFile& file : contents.inventory.code) {
    require(file.location.file_on_disk() == "input");
  }
  const CheckOptions options{{"T4,H100"}, {"550"}};
  const Survey survey = survey_of(std::move(contents.inventory), {}, Destination::another_machine);
  const Question question = question_for(named_fleet(options));
  const Situation situation(survey, question);
  const Judgement judgement = judge(situation);
  const Inputs inputs{{"input"}};
  const PageOptions page_options;
  const Outcome outcome{situation, judgement, inputs, page_options};
  CheckReport report = report_of(outcome, {});
  report.files = judgement.verdicts.files;
  std::ostringstream document;
  write_json(document, report);
  require(!to_text(check_page(outcome, report)).empty());
}

}  // namespace

void fuzz(std::string_view bytes) {
  require(!why_not_unpacked(Packing::tar));  // Without libarchive, little would be tried.
  if (bytes.empty()) return;
  const Exclusions exclusions = Exclusions::for_file({"*.old", "skipped"}, "input");
  const ProgressCallback no_callback;
  ProgressMeter progress(no_callback);
  const Reading reading{{}, HostFiles::read, exclusions, progress};
  const Place place{Location("input"), true};

  BufferSource file(bytes);
  if (const PackedFormat* format = packing_of(file, bytes)) {
    use(read_package(file, *format, place, reading), reading);
  }
  // A small zip is otherwise held whole. Padding makes it a stream, which libarchive reads.
  const bool is_padded = bytes.size() % 8 == 1 && bytes.front() == 'P';
  std::size_t padding = is_padded ? kMiB : 0;
  const auto read = [&](char* buffer, std::size_t size) {
    std::size_t count = bytes.copy(buffer, std::min<std::size_t>(size, 4000));
    bytes.remove_prefix(count);
    if (count == 0) {
      count = std::min(size, padding);
      std::fill_n(buffer, count, '\0');
      padding -= count;
    }
    return count;
  };
  use(read_piped(read, place, reading), reading);
}
