// Writes the answers that only the C API turns into JSON.
#include "core/capi/answers.hpp"

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/backend.hpp>
#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/process.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/saved.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/version.hpp>

#include "core/compat/assess.hpp"
#include "core/json/writer.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {

std::string to_json(const IsolatedProbe& probed) {
  return json_object([&](JsonWriter& out) {
    write_machine(out, "devices", probed.machine);
    out.objects("contexts", probed.contexts, [&](const ContextTrial& trial) {
      out("index", trial.index);
      out("created", trial.created);
      out("free_memory_bytes", trial.free_memory_bytes);
      out("cuda_error", trial.cuda_error);
      out("reason", trial.reason);
    });
  });
}

std::string to_json(const BackendSelection& selection) {
  return json_object([&](JsonWriter& out) {
    out("chosen", selection.chosen);
    out.objects("candidates", selection.candidates, [&](const CandidateVerdict& candidate) {
      const BackendChoice& choice = candidate.choice;
      out("path", candidate.path);
      out("usable", choice.usable);
      out("needs_jit", choice.needs_jit);
      out("device", choice.device ? std::optional(choice.device->index) : std::nullopt);
      out("message", choice.message);
      out("refusal", candidate.refusal);
      out("culprit", candidate.culprit);
      out("cause", candidate.cause);
    });
    out.key("machine").object([&] { write_machine(out, "devices", selection.machine); });
  });
}

std::string to_json(const Confirmation& confirmation) {
  return json_object([&](JsonWriter& out) {
    write_fields(out, confirmation.assessment);
    out("confirmation", confirmation);
  });
}

std::string to_json(const DetailedAssessment& detail) {
  return json_object([&](JsonWriter& out) {
    write_fields(out, detail.assessment);
    out("concern", concern_of(detail.assessment));
    out("cause", detail.cause);
    out.objects("unit_verdicts", detail.units, [&](const UnitVerdict& unit) {
      out("container", unit.container);
      out("image", unit.image);
      out("verdict", unit.verdict);
      out("cause", unit.cause);
      out("general", unit.general);
    });
  });
}

std::string to_json(const ProcessAssessment& process) {
  return json_object([&](JsonWriter& out) {
    out.objects("modules", process.modules, [&](const ModuleAssessment& module) {
      out("path", module.path);
      write_fields(out, module.assessment);
    });
    out("errors", process.errors);
    out("runtime_compilers", process.runtime_compilers);
  });
}

std::string to_json(const std::vector<Result<Binary>>& modules) {
  return json_object([&](JsonWriter& out) {
    std::vector<Error> errors;
    out.key("files").list([&] {
      for (const Result<Binary>& module : modules) {
        module ? out.value(*module) : errors.push_back(module.error());
      }
    });
    out("errors", errors);
  });
}

std::string to_json(const std::vector<Dependency>& dependencies) {
  return json_object([&](JsonWriter& out) {
    out.objects("dependencies", dependencies, [&](const Dependency& dependency) {
      out("name", dependency.name);
      out("needed_by", dependency.needed_by);
      out("path", dependency.path);
    });
  });
}

std::string to_json(const SavedMachines& saved) {
  return json_object([&](JsonWriter& out) {
    std::vector<const Machine*> machines;
    out.objects("nodes", saved.nodes, [&](const SavedNode& node) {
      out("name", node.name);
      out("line", node.line);
      out("machine", node.machine ? std::optional(machines.size()) : std::nullopt);
      out("error", node.error);
      if (node.machine) machines.push_back(&*node.machine);
    });
    out.objects("machines", machines,
                [&](const Machine* each) { write_machine(out, "devices", *each); });
    out("other_lines", saved.other_lines);
    out("first_other_line", saved.first_other_line);
  });
}

std::string to_json(const std::vector<NamedGpu>& gpus) {
  return json_object([&](JsonWriter& out) {
    out.objects("gpus", gpus, [&](const NamedGpu& gpu) {
      out("label", gpu.label);
      out("compute_capability", gpu.capability);
    });
  });
}

std::string to_json(const std::vector<CudaVersion>& drivers) {
  return json_object([&](JsonWriter& out) {
    out.objects("drivers", drivers, [&](CudaVersion version) {
      out("version", version);
      out("release", driver_release(version));
    });
  });
}

std::string contents_to_json(const Binary& binary) {
  return json_object([&](JsonWriter& out) {
    out("soname", binary.soname);
    out("needed", binary.needed);
    out.objects("containers", binary.containers, [&](const Container& container) {
      out("role", container.role);
      out("member", container.member);
      out("offset", container.offset);
      out("size_bytes", container.size_bytes);
      out.objects("images", container.images, [&](const Image& image) {
        out("target", image.target);
        out("kind", image.target.kind);
        out("compression", image.compression);
        out("has_code", image.has_code);
        out("ptx_version", image.ptx_version);
        out("toolkit", image.toolkit);
        out("toolkit_major", image.toolkit_major);
        out("stored_bytes", image.stored_bytes);
        out("expanded_bytes", image.expanded_bytes);
        out.objects("kernels", image.kernels, [&](const Kernel& kernel) {
          out("mangled_name", kernel.mangled_name);
          out("size_bytes", kernel.size_bytes);
        });
      });
      out("sample_kernels", container.sample_kernels);
    });
  });
}

}  // namespace cuprobe
