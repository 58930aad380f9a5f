#pragma once

#include <string>

#include "analysis/churn.h"
#include "view/text/screen.h"

namespace cairn {

// The histograms that the JSON and the page have.
std::vector<Bucket> size_buckets(const ChurnSite& site);
std::vector<Bucket> lifetime_buckets(const ChurnSite& site);

// Printable sentences, without a capital or a full stop. The advice is empty if there is none.
std::string describe_sizes(const ChurnSite& site);
std::string describe_lifetimes(const Profile& profile, const Process& process,
                               const ChurnSite& site);
std::string describe_advice(const ChurnAdvice& advice);

void show_churn(const Profile& profile, const Process& process, const Churn& churn, Screen& screen);

std::string render_churn_json(const Profile& profile, const Process& process, const Churn& churn);

}  // namespace cairn
