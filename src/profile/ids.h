#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace cairn {

enum class StringId : std::uint32_t { empty = 0 };
enum class ModuleId : std::uint32_t { none = 0 };
enum class FrameId : std::uint32_t {};
enum class StackId : std::uint32_t { empty = 0 };
enum class SiteId : std::uint32_t {};

template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

// A vector that only its own kind of id can index.
template <class Id, class Row>
class Table {
 public:
  Table() = default;
  explicit Table(std::size_t size, const Row& row = Row()) : rows_(size, row) {}

  Id add(Row row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }
  void reserve(std::size_t size) { rows_.reserve(size); }
  void resize(std::size_t size, const Row& row = Row()) { rows_.resize(size, row); }

  Row& operator[](Id id) { return rows_[index_of(id)]; }
  const Row& operator[](Id id) const { return rows_[index_of(id)]; }
  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }

  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

  // For `for (const Id id : table.ids())`.
  struct Ids {
    struct Iterator {
      std::size_t index;
      Id operator*() const { return static_cast<Id>(index); }
      void operator++() { ++index; }
      bool operator==(const Iterator&) const = default;
    };
    std::size_t count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
  };
  Ids ids() const { return {rows_.size()}; }

  bool operator==(const Table&) const = default;

 private:
  std::vector<Row> rows_;
};

}  // namespace cairn
