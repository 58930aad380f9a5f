#include "analysis/blame.h"

#include <tsl/robin_map.h>

#include <algorithm>

#include "analysis/python_code.h"

namespace cairn {
namespace {

struct PlaceHash {
  std::size_t operator()(const CodePlace& place) const {
    std::uint64_t hash = place.offset;
    for (const std::size_t part : {index_of(place.location.function), index_of(place.location.file),
                                   std::size_t{place.location.line}, index_of(place.module)}) {
      hash = (hash ^ part) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    return hash;
  }
};

}  // namespace

Blame::Blame(const Profile& profile) : attributions_(profile.stacks.size()) {
  frame_places_ = intern_places(profile);
  if (has_python_frames(profile)) rank_below_python(profile);
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const Stack& stack = profile.stacks[id];
    Attribution attribution = attributions_[stack.caller];
    for (const PlaceId place : places_in(stack.frame))
      attribution = after_call_at(place, attribution);
    attributions_[id] = attribution;
  }
}

Table<FrameId, std::vector<PlaceId>> Blame::intern_places(const Profile& profile) {
  tsl::robin_map<CodePlace, PlaceId, PlaceHash> ids;
  ids.reserve(profile.frames.size());
  const auto intern = [&](const CodePlace& place) {
    const auto [entry, is_new] = ids.try_emplace(place, static_cast<PlaceId>(places_.size()));
    if (is_new) {
      places_.add(place);
      relevances_.add(relevance_of(profile, place));
    }
    return entry->second;
  };
  Table<FrameId, std::vector<PlaceId>> by_frame(profile.frames.size());
  for (const FrameId id : profile.frames.ids()) {
    const std::vector<CodePlace> places = places_of(profile, profile.frames[id]);
    by_frame[id].resize(places.size());
    std::transform(places.rbegin(), places.rend(), by_frame[id].begin(), intern);
  }
  return by_frame;
}

void Blame::rank_below_python(const Profile& profile) {
  const Table<StackId, std::uint8_t> has_python = stacks_with_python(profile);
  Table<FrameId, std::uint8_t> is_called_by_python(profile.frames.size());
  for (const StackId id : profile.stacks.ids()) {
    if (has_python[id] != 0) is_called_by_python[profile.stacks[id].frame] = 1;
  }
  for (const FrameId frame : profile.frames.ids()) {
    if (profile.frames[frame].language != Language::native) continue;
    for (const PlaceId id : places_in(frame)) {
      relevances_[id] = relevance_beside_python(profile, places_[id], relevances_[id],
                                                is_called_by_python[frame] != 0);
    }
  }
}

Attribution Blame::after_call_at(PlaceId place, Attribution attribution) const {
  const Relevance here = relevance(place);
  if (here >= relevance(attribution.blamed)) {
    const CodePlace& outer = places_[attribution.blamed];
    const bool recursive =
        outer.location.function == places_[place].location.function &&
        outer.offset == places_[place].offset &&
        (outer.language != Language::python || outer.location.file == places_[place].location.file);
    const bool worth_naming = !recursive && relevance(attribution.blamed) > Relevance::runtime;
    return {place, PlaceId::none, worth_naming ? attribution.blamed : attribution.caller};
  }
  // A line of Python goes via the library that it called, or else the interpreter's last function.
  if (places_[attribution.blamed].language == Language::python) {
    const bool is_settled = places_[attribution.via].language == Language::python ||
                            relevance(attribution.via) > Relevance::library_allocator;
    if (!is_settled && here != Relevance::none) attribution.via = place;
    return attribution;
  }
  // An address in a library says less than the name of the function that was called.
  if (attribution.via == PlaceId::none || here == Relevance::library) attribution.via = place;
  return attribution;
}

}  // namespace cairn
