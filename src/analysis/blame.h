#pragma once

#include <cstdint>
#include <vector>

#include "analysis/code_place.h"
#include "profile/profile.h"

namespace cairn {

enum class PlaceId : std::uint32_t { none = 0 };

// The code that is blamed for the allocations of one stack.
struct Attribution {
  // The innermost of its most relevant places: the user's own line, if it has one.
  PlaceId blamed = PlaceId::none;
  // Further in: the most relevant place in a library or, failing that, the function it called.
  PlaceId via = PlaceId::none;
  // Further out: the nearest other function that would have been blamed.
  PlaceId caller = PlaceId::none;
};

// The Attribution of every stack of a profile, found in one pass over them.
class Blame {
 public:
  explicit Blame(const Profile& profile);

  const Attribution& operator[](StackId stack) const { return attributions_[stack]; }
  const Table<PlaceId, CodePlace>& places() const { return places_; }
  Relevance relevance(PlaceId place) const { return relevances_[place]; }
  // Outermost first.
  const std::vector<PlaceId>& places_in(FrameId frame) const { return frame_places_[frame]; }

 private:
  Table<FrameId, std::vector<PlaceId>> intern_places(const Profile& profile);
  void rank_below_python(const Profile& profile);
  Attribution after_call_at(PlaceId place, Attribution attribution) const;

  Table<PlaceId, CodePlace> places_{1};
  Table<PlaceId, Relevance> relevances_{1};
  Table<StackId, Attribution> attributions_;
  Table<FrameId, std::vector<PlaceId>> frame_places_;
};

}  // namespace cairn
