#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "formats/massif/massif_series.h"

namespace cairn {

// The bar chart of total bytes over time, with its axes. `peak` indexes the rows.
std::string ms_print_graph(const MassifSeries& series, std::optional<std::size_t> peak,
                           std::size_t width, std::size_t height);

}  // namespace cairn
