#include "record/types/data/data_types.h"

#include <dwarf.h>
#include <fmt/format.h>

#include "record/symbols/dwarf_entries.h"
#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

// References in a damaged file may go in circles.
constexpr int kMostReferences = 32;

bool is_record(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_pointer(int tag) {
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
         tag == DW_TAG_rvalue_reference_type;
}

// 0 for a dimension that is not given.
std::vector<std::uint64_t> dimensions_of(Dwarf_Die array) {
  std::vector<std::uint64_t> counts;
  for_each_child(array, [&](const Dwarf_Die& range) {
    const auto last = number_attribute(range, DW_AT_upper_bound);
    counts.push_back(last ? *last + 1 : number_attribute(range, DW_AT_count).value_or(0));
  });
  return counts;
}

}  // namespace

std::optional<Dwarf_Die> DataTypes::referred_type(Dwarf_Die die) {
  return dwarf_.file().follow(die, DW_AT_type);
}

std::optional<Dwarf_Die> DataTypes::type_of(Dwarf_Die entry) {
  for (int step = 0; step < kMostReferences; ++step) {
    if (const auto type = referred_type(entry)) return type;
    auto next = dwarf_.file().follow(entry, DW_AT_abstract_origin);
    if (!next) next = dwarf_.file().follow(entry, DW_AT_specification);
    if (!next) break;
    entry = *next;
  }
  return std::nullopt;
}

std::optional<Dwarf_Die> DataTypes::underlying(Dwarf_Die type, Dwarf_Die* last_typedef) {
  for (int step = 0; step < kMostReferences; ++step) {
    const int tag = dwarf_tag(&type);
    if (tag == DW_TAG_typedef && last_typedef != nullptr) *last_typedef = type;
    if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
        tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type) {
      return is_record(tag) ? dwarf_.file().follow(type, DW_AT_signature).value_or(type) : type;
    }
    const auto next = referred_type(type);
    if (!next) break;
    type = *next;
  }
  return std::nullopt;
}

bool DataTypes::may_hold_pointer(Dwarf_Die type) {
  auto bare = underlying(type);
  const int tag = bare ? dwarf_tag(&*bare) : 0;
  return is_pointer(tag) || is_record(tag) || tag == DW_TAG_array_type;
}

std::uint64_t DataTypes::size_of(Dwarf_Die type) {
  std::uint64_t count = 1;
  auto bare = underlying(type);
  for (int step = 0; bare && step < kMostReferences; ++step) {
    if (is_pointer(dwarf_tag(&*bare))) return count * 8;
    if (dwarf_tag(&*bare) != DW_TAG_array_type) {
      return count * number_attribute(*bare, DW_AT_byte_size).value_or(0);
    }
    for (const std::uint64_t dimension : dimensions_of(*bare)) count *= dimension;
    bare = referred_type(*bare);
    if (bare) bare = underlying(*bare);
  }
  return 0;
}

const std::vector<DataTypes::Member>& DataTypes::members_of(Dwarf_Die record) {
  const auto [entry, is_new] = members_.try_emplace(record.addr);
  std::vector<Member>& members = entry->second;
  if (!is_new) return members;
  const bool is_union = dwarf_tag(&record) == DW_TAG_union_type;
  for_each_child(record, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_inheritance) return;
    const auto offset = is_union ? 0 : number_attribute(child, DW_AT_data_member_location);
    const auto type = referred_type(child);
    if (offset && type) members.push_back({*type, *offset, dwarf_.file().text(child, DW_AT_name)});
  });
  return members;
}

std::optional<Dwarf_Die> DataTypes::target_of_pointer_in(Dwarf_Die type, std::uint64_t offset) {
  std::optional<Dwarf_Die> part = type;
  for (int step = 0; step < kMostReferences && part && (part = underlying(*part)); ++step) {
    const int tag = dwarf_tag(&*part);
    if (is_pointer(tag)) {
      const auto target = offset == 0 ? referred_type(*part) : std::nullopt;
      return target && underlying(*target) ? target : std::nullopt;
    }
    if (tag == DW_TAG_array_type) {
      part = referred_type(*part);
      if (const std::uint64_t size = part ? size_of(*part) : 0) offset %= size;
      continue;
    }
    // Which member of a union is meant cannot be told.
    if (!is_record(tag) || tag == DW_TAG_union_type) break;
    const std::vector<Member>& members = members_of(*part);
    const auto member = std::ranges::find_if(members, [&](const Member& candidate) {
      return offset >= candidate.offset && offset + 8 <= candidate.offset + size_of(candidate.type);
    });
    if (member == members.end()) break;
    part = member->type;
    offset -= member->offset;
  }
  return std::nullopt;
}

std::string DataTypes::member_at(Dwarf_Die type, std::uint64_t offset) {
  std::string path;
  std::optional<Dwarf_Die> part = type;
  for (int step = 0; step < kMostReferences && part && (part = underlying(*part)); ++step) {
    const int tag = dwarf_tag(&*part);
    if (tag == DW_TAG_array_type) {
      part = referred_type(*part);
      if (const std::uint64_t size = part ? size_of(*part) : 0) offset %= size;
      continue;
    }
    if (!is_record(tag) || tag == DW_TAG_union_type || describe(*part).name.starts_with("std::"))
      break;
    const std::vector<Member>& members = members_of(*part);
    const auto member = std::ranges::find_if(members, [&](const Member& candidate) {
      return offset >= candidate.offset && offset + 8 <= candidate.offset + size_of(candidate.type);
    });
    if (member == members.end()) break;
    if (!member->name.empty()) path.append(path.empty() ? "" : ".").append(member->name);
    part = member->type;
    offset -= member->offset;
  }
  return path;
}

// Empty if it, or a part of it, has no name.
std::string DataTypes::name_of(Dwarf_Die type, int depth) {
  Dwarf_Die last_typedef{};
  auto bare = underlying(type, &last_typedef);
  if (!bare) return "void";
  const int tag = dwarf_tag(&*bare);
  if (tag == DW_TAG_pointer_type || tag == DW_TAG_array_type) {
    auto inner = referred_type(*bare);
    std::string name = !inner ? "void" : depth < kMostReferences ? name_of(*inner, depth + 1) : "";
    if (name.empty()) return name;
    if (tag == DW_TAG_array_type) {
      return fmt::format("{}[{}]", name, fmt::join(dimensions_of(*bare), "]["));
    }
    return name + (inner && dwarf_tag(&*inner) == DW_TAG_const_type ? " const*" : "*");
  }
  const std::string name = dwarf_.names().type_name(*bare);
  return name.empty() && last_typedef.addr != nullptr ? dwarf_.names().type_name(last_typedef)
                                                      : name;
}

void DataTypes::describe_record(Dwarf_Die record, DataType& described) {
  described.kind = DataType::Kind::record;
  described.is_polymorphic = dwarf_hasattr(&record, DW_AT_containing_type) != 0;
  const std::vector<Member>& members = members_of(record);
  for (const Member& member : members) {
    auto type = underlying(member.type);
    if (!type) continue;
    const int tag = dwarf_tag(&*type);
    if (tag == DW_TAG_pointer_type) {
      auto target = referred_type(*type);
      if (target) target = underlying(*target);
      described.is_linked = described.is_linked || (target && target->addr == record.addr);
    }
    if (tag == DW_TAG_array_type && &member == &members.back() && member.offset != 0) {
      const std::vector<std::uint64_t> counts = dimensions_of(*type);
      described.is_open_ended = counts.size() == 1 && counts[0] <= 1;
    }
  }
  for (std::vector<Dwarf_Die> parts = {record};
       !parts.empty() && described.leading.size() < 2 * kMostReferences;) {
    Dwarf_Die part = parts.back();
    parts.pop_back();
    for (const Member& member : members_of(part)) {
      if (member.offset != 0) continue;
      auto type = underlying(member.type);
      if (type && dwarf_tag(&*type) == DW_TAG_array_type) type = referred_type(*type);
      if (type) type = underlying(*type);
      if (!type || !is_record(dwarf_tag(&*type))) continue;
      described.leading.push_back(spell(name_of(member.type)));
      std::string& name = described.leading.back();
      if (name.ends_with(']')) name.erase(std::min(name.rfind('['), name.size()));
      parts.push_back(*type);
    }
  }
}

const DataType& DataTypes::describe(Dwarf_Die type) {
  const auto [entry, is_new] = described_.try_emplace(type.addr);
  DataType& described = entry->second;
  if (!is_new) return described;
  described.name = spell(name_of(type));
  described.size = size_of(type);
  auto bare = underlying(type);
  if (bare && is_record(dwarf_tag(&*bare))) {
    describe_record(*bare, described);
  } else if (described.size == 1) {
    described.kind = DataType::Kind::byte;
  }
  return described;
}

}  // namespace cairn::types
