#pragma once

#include <algorithm>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "base/error.h"
#include "formats/cairn/schema.h"

// Protobuf, as the .cairn file uses it. Bad encoding throws a protozero::exception.
namespace cairn::schema {

// A packed array of varints. One that is absent reads as zeros.
class Column {
 public:
  explicit Column(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), absent_(bytes.empty()) {}

  std::size_t size() const {
    const auto ends_a_value = [](char byte) { return (byte & 0x80) == 0; };
    return static_cast<std::size_t>(std::count_if(next_, end_, ends_a_value));
  }
  std::uint64_t next() { return absent_ ? 0 : protozero::decode_varint(&next_, end_); }
  std::uint64_t next_difference() {
    return static_cast<std::uint64_t>(protozero::decode_zigzag64(next()));
  }
  std::uint64_t next_delta() { return previous_ += next_difference(); }
  void restart_deltas() { previous_ = 0; }

 private:
  const char* next_;
  const char* end_;
  bool absent_;
  std::uint64_t previous_ = 0;
};

// Fields are looked up by number, so unknown ones are skipped and absent ones are 0 or empty.
class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  template <class Visit>
  void for_each(Field field, const Visit& visit) const {
    protozero::pbf_reader reader(bytes_.data(), bytes_.size());
    while (reader.next(field, protozero::pbf_wire_type::length_delimited)) {
      const protozero::data_view view = reader.get_view();
      visit(std::string_view(view.data(), view.size()));
    }
  }

  std::size_t count(Field field) const {
    std::size_t found = 0;
    for_each(field, [&](std::string_view) { ++found; });
    return found;
  }

  std::string_view bytes(Field field) const {
    std::string_view last;
    for_each(field, [&](std::string_view value) { last = value; });
    return last;
  }

  std::uint64_t number(Field field) const {
    std::uint64_t last = 0;
    protozero::pbf_reader reader(bytes_.data(), bytes_.size());
    while (reader.next(field, protozero::pbf_wire_type::varint)) last = reader.get_uint64();
    return last;
  }

  Message message(Field field) const { return Message(bytes(field)); }
  Column column(Field field) const { return Column(bytes(field)); }

  // A further column of a table whose first has so many rows.
  Column column(Field field, std::size_t rows) const {
    if (!bytes(field).empty() && column(field).size() != rows) {
      throw Error("is damaged: the columns of a table differ in length");
    }
    return column(field);
  }

 private:
  std::string_view bytes_;
};

}  // namespace cairn::schema
