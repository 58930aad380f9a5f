#include "view/text/ms_print/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace cairn {
namespace {

struct AxisLabel {
  std::string number;
  std::string_view unit;
};

std::string scaled_number(double value) {
  return fmt::format("{:5.{}f}", value, value < 10 ? 3 : value < 100 ? 2 : 1);
}

AxisLabel binary_label(std::uint64_t value, const std::array<std::string_view, 8>& units) {
  if (value < 1000) return {fmt::format("{:5}", value), units[0]};
  auto scaled = static_cast<double>(value);
  std::size_t unit = 0;
  for (; scaled >= 1000; ++unit) scaled /= 1024;
  return {scaled_number(scaled), units[unit]};
}

AxisLabel axis_label(std::uint64_t value, TimeUnit unit) {
  if (unit == TimeUnit::bytes) {
    return binary_label(value, {"B", "KB", "MB", "GB", "TB", "PB", "EB", "ZB"});
  }
  if (unit == TimeUnit::instructions) {
    return binary_label(value, {"i", "ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi"});
  }
  if (value < 1000) return {fmt::format("{:5}", value), "ms"};
  const double seconds = static_cast<double>(value) / 1000;
  if (seconds < 3600) return {scaled_number(seconds), "s"};
  return {scaled_number(seconds / 3600), "h"};
}

// The rounding of these doubles decides whether the tallest bar reaches the top row.
std::size_t bar_height(std::uint64_t bytes, std::uint64_t top, std::size_t height) {
  const double per_row = static_cast<double>(top) / static_cast<double>(height);
  const auto fills = [&](std::size_t row) {
    return static_cast<double>(bytes) >= static_cast<double>(row) * per_row;
  };
  std::size_t rows =
      std::min(height, static_cast<std::size_t>(static_cast<double>(bytes) / per_row) + 1);
  while (!fills(rows)) --rows;
  return rows;
}

// A snapshot that is later than the last one gets `width`, which is off the graph.
std::size_t bar_column(std::uint64_t time, std::uint64_t end, std::size_t width) {
  if (time == end) return width - 1;
  const double column =
      static_cast<double>(time) / static_cast<double>(end) * static_cast<double>(width);
  return static_cast<std::size_t>(std::min(column, static_cast<double>(width)));
}

}  // namespace

std::string ms_print_graph(const MassifSeries& series, std::optional<std::size_t> peak,
                           std::size_t width, std::size_t height) {
  std::uint64_t top = 1;
  for (const auto& row : series.rows) top = std::max(top, row.snapshot->total_bytes());
  const std::uint64_t end =
      series.rows.empty() ? 1 : std::max<std::uint64_t>(1, series.rows.back().time);

  constexpr std::string_view kMarks = ":@#";  // In a shared cell, the later one wins.
  std::vector<std::string> cells(height, std::string(width, ' '));  // From the bottom.
  std::vector<std::array<std::size_t, kMarks.size()>> tallest(width + 1);
  struct {
    std::size_t column = 0;
    std::size_t height = 0;
    char mark = ' ';
  } previous;
  for (std::size_t index = 0; index < series.rows.size(); ++index) {
    const MassifSeries::Row& row = series.rows[index];
    const std::size_t kind = index == peak ? 2 : row.tree ? 1 : 0;
    const std::size_t column = bar_column(row.time, end, width);
    const std::size_t rows = bar_height(row.snapshot->total_bytes(), top, height);
    tallest[column][kind] = std::max(tallest[column][kind], rows);
    for (std::size_t gap = previous.column + 1; gap < column && previous.height > 0; ++gap) {
      cells[previous.height - 1][gap] = previous.mark;
    }
    previous = {column, rows, kMarks[kind]};
  }
  for (std::size_t column = 0; column < width; ++column) {
    for (std::size_t kind = 0; kind < kMarks.size(); ++kind) {
      for (std::size_t row = 0; row < tallest[column][kind]; ++row)
        cells[row][column] = kMarks[kind];
    }
  }

  const AxisLabel memory = axis_label(top, TimeUnit::bytes);
  const AxisLabel time = axis_label(end, series.time_unit);
  std::string text = fmt::format("    {:>2}\n{}^{}\n", memory.unit, memory.number, cells.back());
  for (std::size_t row = height - 1; row-- > 0;) text += fmt::format("     |{}\n", cells[row]);
  text += fmt::format("   0 +{}>{}\n     0{}{}\n", std::string(width - 1, '-'), time.unit,
                      std::string(width - std::min<std::size_t>(width, 5), ' '), time.number);
  return text;
}

}  // namespace cairn
