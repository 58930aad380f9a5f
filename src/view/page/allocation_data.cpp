#include "view/page/allocation_data.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/threads.h"
#include "base/plain_text.h"
#include "view/text/churn_text.h"

namespace cairn {
namespace {

nlohmann::json busiest_lines(const Profile& profile, const Blame& blame,
                             const std::map<PlaceId, Amount>& by_place, CodeTable& code) {
  constexpr std::size_t kMostLines = 10;
  std::vector<std::pair<PlaceId, Amount>> lines(by_place.begin(), by_place.end());
  std::ranges::stable_sort(lines, std::greater(),
                           [](const auto& line) { return line.second.bytes; });
  lines.resize(std::min(lines.size(), kMostLines));
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [place, allocated] : lines) {
    list.push_back(
        {{"place", code.number_of(profile, blame.places()[place])}, {"bytes", allocated.bytes}});
  }
  return list;
}

nlohmann::json histogram_data(const std::vector<Bucket>& buckets) {
  nlohmann::json list = nlohmann::json::array();
  for (const Bucket& bucket : buckets) {
    list.push_back({{"least", bucket.least},
                    {"most", bucket.most},
                    {"count", bucket.count.blocks},
                    {"error", bucket.count.error}});
  }
  return list;
}

}  // namespace

nlohmann::json thread_data(const Profile& profile, const Blame& blame, const Process& process,
                           std::size_t most_rows, CodeTable& code) {
  nlohmann::json list = nlohmann::json::array();
  std::map<StringId, std::map<PlaceId, Amount>> by_thread;
  for (const Site& site : process.sites) {
    if (site.allocated.bytes != 0)
      by_thread[site.thread][blame[site.stack].blamed] += site.allocated;
  }
  for (const auto& [name, allocated] : threads_of(process)) {
    if (list.size() >= most_rows) by_thread[name].clear();
    list.push_back({{"name", printable(profile.strings[name])},
                    {"bytes", allocated.bytes},
                    {"blocks", allocated.blocks},
                    {"lines", busiest_lines(profile, blame, by_thread[name], code)}});
  }
  return list;
}

nlohmann::json churn_data(const Profile& profile, const Blame& blame, const Process& process,
                          std::size_t most_rows, CodeTable& code) {
  if (!profile.has(Measure::allocations)) return {};
  const Churn churn = find_churn(profile, blame, process, most_rows);
  nlohmann::json lines = nlohmann::json::array();
  for (const ChurnSite& site : churn.busiest) {
    lines.push_back({{"place", code.number_of(profile, site.place)},
                     {"type", code.number_of(code.intern_type(profile.strings[site.type]))},
                     {"bytes", site.allocated.bytes},
                     {"blocks", site.allocated.blocks},
                     {"sizeText", describe_sizes(site)},
                     {"lifetimeText", describe_lifetimes(profile, process, site)},
                     {"advice", describe_advice(site.advice)},
                     {"sizes", histogram_data(size_buckets(site))},
                     {"lifetimes", histogram_data(lifetime_buckets(site))}});
  }
  return {{"allocations", churn.allocations},
          {"samples", process.samples.size()},
          {"otherPlaces", churn.other_places},
          {"otherAllocations", churn.other_allocations},
          {"lines", std::move(lines)}};
}

}  // namespace cairn
