#include "view/text/churn_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::size_t kMostSingleSizes = 64;

const char* mark_of(const Distribution& distribution) { return distribution.is_exact() ? "" : "~"; }

// A size that code will be given is never rounded.
std::string exact_bytes(std::uint64_t bytes) { return format_count(bytes, "byte"); }

std::string describe_saving(const Estimate& saved) {
  if (saved.error == 0) return format_count(saved.blocks, "allocation");
  return fmt::format("~{} {}", format_count(saved.blocks, "allocation"),
                     format_error(saved.error, saved.blocks));
}

std::string describe_origin(const Profile& profile, const ChurnSite& site) {
  std::vector<std::string> parts;
  if (site.type != StringId::empty) parts.push_back(printable(profile.strings[site.type]));
  if (site.via) parts.push_back("calls " + short_name_of(profile, *site.via));
  if (site.caller) parts.push_back("called by " + short_name_of(profile, *site.caller));
  return fmt::format("{}", fmt::join(parts, "; "));
}

nlohmann::ordered_json buckets_json(const std::vector<Bucket>& buckets, std::string_view unit) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Bucket& bucket : buckets) {
    list.push_back({{fmt::format("least_{}", unit), bucket.least},
                    {fmt::format("most_{}", unit), bucket.most},
                    {"allocations", bucket.count.blocks},
                    {"error", bucket.count.error}});
  }
  return list;
}

nlohmann::ordered_json advice_json(const ChurnAdvice& advice) {
  using nlohmann::ordered_json;
  if (advice.kind == ChurnAdvice::Kind::none) return {};
  constexpr std::array kKinds = {"", "reserve", "constant_temporary", "freed_at_once"};
  const bool has_elements = advice.bytes != 0 && advice.element_bytes != 0;
  return {{"kind", kKinds[index_of(advice.kind)]},
          {"text", describe_advice(advice)},
          {"bytes", advice.bytes == 0 ? ordered_json() : ordered_json(advice.bytes)},
          {"elements",
           has_elements ? ordered_json(advice.bytes / advice.element_bytes) : ordered_json()},
          {"saved_allocations", advice.saved.blocks},
          {"error", advice.saved.error}};
}

}  // namespace

std::vector<Bucket> size_buckets(const ChurnSite& site) {
  if (const std::optional<std::uint64_t> size = site.constant_size()) {
    return {{*size, *size, {site.allocated.blocks}}};
  }
  return site.sizes.buckets(2, kMostSingleSizes);
}

std::vector<Bucket> lifetime_buckets(const ChurnSite& site) {
  return site.lifetimes.buckets(10, 0);
}

std::string describe_sizes(const ChurnSite& site) {
  if (const std::optional<std::uint64_t> size = site.constant_size()) {
    return (site.allocated.blocks == 1 ? "" : "always ") + format_bytes(*size);
  }
  std::string mean = format_bytes(site.allocated.bytes / site.allocated.blocks) + " on average";
  const Distribution& sizes = site.sizes;
  if (sizes.empty()) return mean;
  if (site.allocated.bytes / site.allocated.blocks > sizes.most()) mean += ", as a few are larger";
  constexpr std::size_t kMostListed = 3;
  if (sizes.distinct_values() > kMostListed) {
    return fmt::format("{0}{1} to {0}{2}; half are at most {0}{3}; {4}", mark_of(sizes),
                       format_bytes(sizes.least()), format_bytes(sizes.most()),
                       format_bytes(sizes.quantile(0.5)), mean);
  }
  std::string list;
  for (const Bucket& bucket : sizes.buckets(2, kMostListed)) {
    const std::string share = format_share(bucket.count.blocks, site.allocated.blocks);
    list += fmt::format("{}{}{} are {}", list.empty() ? "" : ", ",
                        share.starts_with('<') ? "" : mark_of(sizes), share,
                        format_bytes(bucket.least));
  }
  return list + "; " + mean;
}

std::string describe_lifetimes(const Profile& profile, const Process& process,
                               const ChurnSite& site) {
  const std::uint64_t allocations = site.allocated.blocks;
  const char* const mark = mark_of(site.lifetimes);
  std::vector<std::string> parts;
  if (const auto half = lifetime_quantile(site.lifetimes, allocations, 0.5)) {
    const auto most = lifetime_quantile(site.lifetimes, allocations, 0.9);
    parts.push_back(fmt::format("{}{}{}", allocations == 1 ? "" : "half are freed within ", mark,
                                format_lifetime(*half)));
    if (most && allocations > 2) {
      parts.back() += fmt::format(", 90% within {}{}", mark, format_lifetime(*most));
    }
  }
  if (const std::uint64_t live = allocations - site.freed_blocks;
      live != 0 && profile.has(Measure::exit)) {
    const bool is_held =
        process.ending.kind == Ending::Kind::running || profile.traits().is_garbage_collected;
    parts.push_back(fmt::format("{} are {}", format_share(live, allocations),
                                is_held ? "still live" : "never freed"));
  }
  return parts.empty() ? "not known" : fmt::format("{}", fmt::join(parts, "; "));
}

std::string describe_advice(const ChurnAdvice& advice) {
  constexpr std::uint64_t kLargestOnStack = 4096;
  const std::string saved = describe_saving(advice.saved);
  switch (advice.kind) {
    case ChurnAdvice::Kind::none: return "";
    case ChurnAdvice::Kind::freed_at_once: break;
    case ChurnAdvice::Kind::reserve:
      if (advice.bytes == 0) return "it regrows: allocate the final size at once, to save " + saved;
      if (advice.element_bytes == 0) {
        return fmt::format("it regrows: reserve {} to save {}", exact_bytes(advice.bytes), saved);
      }
      return fmt::format("it regrows: reserve {} of {} to save {}",
                         format_count(advice.bytes / advice.element_bytes, "element"),
                         format_bytes(advice.element_bytes), saved);
    case ChurnAdvice::Kind::constant_temporary:
      return fmt::format(
          "a temporary of constant size: {} to save {}",
          advice.bytes <= kLargestOnStack ? "put it on the stack, or reuse it," : "reuse it",
          saved);
  }
  return fmt::format("freed at once: reuse one buffer{} to save {}",
                     advice.bytes == 0 ? "" : " of " + format_bytes(advice.bytes), saved);
}

void show_churn(const Profile& profile, const Process& process, const Churn& churn,
                Screen& screen) {
  const std::string count_mark = profile.sample_interval_bytes == 0 ? "" : "~";
  const bool is_sampled =
      !count_mark.empty() || std::ranges::any_of(churn.busiest, [](const ChurnSite& site) {
        return site.samples != 0 && !(site.sizes.is_exact() && site.lifetimes.is_exact());
      });
  screen.line({{count_mark + format_count(churn.allocations, "allocation"), Style::strong},
               {is_sampled ? fmt::format("; figures with ~ are estimates from {}",
                                         format_count(process.samples.size(), "sample"))
                           : "",
                Style::faint}});
  const std::size_t columns =
      std::max<std::size_t>(count_mark.size() + format_count(churn.allocations).size(), 5);
  const auto figures = [&](std::uint64_t count) {
    return std::vector<Span>{
        {fmt::format("{:>{}}", count_mark + format_count(count), columns), Style::strong},
        {fmt::format("{:>6}  ", format_share(count, churn.allocations))}};
  };
  const auto label = [&](std::string_view word) {
    return Span{fmt::format("{:>{}}  ", word, columns + 6), Style::faint};
  };
  for (const ChurnSite& site : churn.busiest) {
    screen.line();
    std::vector<Span> spans = figures(site.allocated.blocks);
    std::ranges::move(place_spans(profile, site.place, screen.width() - columns - 8),
                      std::back_inserter(spans));
    screen.line(spans);
    if (const std::string origin = describe_origin(profile, site); !origin.empty()) {
      screen.line({label(""), {origin, Style::faint}});
    }
    screen.paragraph(label("sizes"), describe_sizes(site));
    screen.paragraph(label("lifetimes"), describe_lifetimes(profile, process, site));
    if (site.advice.kind != ChurnAdvice::Kind::none) {
      screen.paragraph({label("advice").text, Style::warning}, describe_advice(site.advice));
    }
  }
  if (churn.other_places == 0) return;
  screen.line();
  std::vector<Span> spans = figures(churn.other_allocations);
  spans.push_back({"in " + format_count(churn.other_places, "other place")});
  for (Span& span : spans) span.style = Style::faint;
  screen.line(spans);
}

std::string render_churn_json(const Profile& profile, const Process& process, const Churn& churn) {
  using nlohmann::ordered_json;
  ordered_json sites = ordered_json::array();
  for (const ChurnSite& site : churn.busiest) {
    ordered_json json = place_json(profile, site.place);
    json["type"] =
        site.type == StringId::empty ? ordered_json() : ordered_json(profile.strings[site.type]);
    json["allocations"] = site.allocated.blocks;
    json["allocated_bytes"] = site.allocated.bytes;
    json["never_freed"] = profile.has(Measure::exit)
                              ? ordered_json(site.allocated.blocks - site.freed_blocks)
                              : ordered_json();
    json["short_lived_allocations"] =
        profile.has(Measure::short_lived) ? ordered_json(site.short_lived_blocks) : ordered_json();
    json["samples"] = site.samples;
    json["sampled"] = !site.sizes.is_exact() || !site.lifetimes.is_exact();
    json["sizes"] = buckets_json(size_buckets(site), "bytes");
    json["lifetimes"] = buckets_json(lifetime_buckets(site), "nanoseconds");
    json["regrows"] = site.advice.kind == ChurnAdvice::Kind::reserve;
    json["advice"] = advice_json(site.advice);
    ordered_json& trace = json["trace"] = ordered_json::array();
    for (const CodePlace& place : trace_of(profile, site.busiest_stack)) {
      trace.push_back(place_json(profile, place));
    }
    sites.push_back(std::move(json));
  }
  return json_text({{"complete", profile.complete},
                    {"estimated", profile.sample_interval_bytes != 0},
                    {"allocations", churn.allocations},
                    {"samples", process.samples.size()},
                    {"sites", std::move(sites)}});
}

}  // namespace cairn
