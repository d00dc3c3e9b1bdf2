// The one way to write JSON: a key at a time, so that a long document is never all in memory.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <cuprobe/binary.hpp>
#include <cuprobe/catalog.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/cuprobe.hpp>
#include <cuprobe/device.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/flag.hpp>
#include <cuprobe/machine.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/summary.hpp>
#include <cuprobe/verdict.hpp>

namespace cuprobe {

/// The "schema" of every document.
inline constexpr int kJsonSchema = 1;

/// A whole `gpus` document.
std::string to_json(const std::vector<Architecture>& architectures);

class JsonWriter;

// The keys of the records that several documents hold.
void write_fields(JsonWriter& out, const Device& device);
void write_fields(JsonWriter& out, const Driver& driver);
void write_fields(JsonWriter& out, const Finding& finding);
void write_fields(JsonWriter& out, const Error& error);
void write_fields(JsonWriter& out, const TargetSize& size);
void write_fields(JsonWriter& out, const Binary& binary);
void write_fields(JsonWriter& out, const UnitCounts& units);
void write_fields(JsonWriter& out, const BuildFlags& flags);
void write_fields(JsonWriter& out, const Fix& fix);
void write_fields(JsonWriter& out, const Assessment& assessment);
void write_fields(JsonWriter& out, const Confirmation& confirmation);

/// "causes": findings with what each affects.
void write_causes(JsonWriter& out, const std::vector<Finding>& causes);

/// "schema" and "kind", with which every document starts.
void write_heading(JsonWriter& out, const char* kind);
/// The same, and the driver and the devices.
void write_machine(JsonWriter& out, const char* kind, const Machine& machine);

template <class T, class = void>
constexpr bool kHasFields = false;
template <class T>
constexpr bool
    kHasFields<T, decltype(write_fields(std::declval<JsonWriter&>(), std::declval<const T&>()))> =
        true;

template <class T, class = void>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<T, std::void_t<decltype(std::declval<const T&>().begin())>> = true;

/// Writes ASCII only, so that no name from a file can steer a terminal or make the text invalid.
class JsonWriter {
 public:
  explicit JsonWriter(std::ostream& out) : out_(out) {}

  /// A key and its value. Versions, targets and enumerators go by name, and an empty text is null.
  template <class T>
  void operator()(std::string_view name, const T& known) {
    key(name).value(known);
  }

  JsonWriter& key(std::string_view name);

  /// `fill` writes its keys.
  template <class Fill>
  void object(Fill fill) {
    open('{');
    fill();
    close('}');
  }

  /// `fill` writes its elements.
  template <class Fill>
  void list(Fill fill) {
    open('[');
    fill();
    close(']');
  }

  /// A list with an object for each element, whose keys `fill` writes.
  template <class Range, class Fill>
  void objects(std::string_view name, const Range& elements, Fill fill) {
    key(name).list([&] {
      for (const auto& element : elements) object([&] { fill(element); });
    });
  }

  template <class T>
  void value(const T& known) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      std::string_view(known).empty() ? literal("null") : text(known);
    } else if constexpr (std::is_same_v<T, bool>) {
      literal(known ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      literal(std::to_string(known));
    } else if constexpr (std::is_floating_point_v<T>) {
      number(known);
    } else if constexpr (kHasFields<T>) {
      object([&] { write_fields(*this, known); });
    } else if constexpr (kIsList<T>) {
      list([&] {
        for (const auto& element : known) value(element);
      });
    } else {
      text(to_string(known));
    }
  }

  template <class T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : literal("null");
  }

  void value(Flag flag) { flag.has_value() ? value(*flag) : literal("null"); }

  template <class T, class Less>
  void value(const std::map<std::string, T, Less>& map) {
    object([&] {
      for (const auto& [name, known] : map) (*this)(name, known);
    });
  }

  /// Writes a string, even an empty one, which value() would write as null.
  void text(std::string_view words);

 private:
  void literal(std::string_view token);
  void number(double known);
  void open(char bracket);
  void close(char bracket);

  std::ostream& out_;
  std::size_t depth_ = 0;
  bool is_first_ = true;  ///< Nothing has been written into the open object or list yet.
  bool follows_key_ = false;
};

/// The text of one object, whose keys `fill` writes to the JsonWriter that it is given.
template <class Fill>
std::string json_object(Fill fill) {
  std::ostringstream text;
  JsonWriter out(text);
  out.object([&] { fill(out); });
  return text.str();
}

}  // namespace cuprobe
