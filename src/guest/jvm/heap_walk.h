#pragma once

#include <jvmti.h>

#include <span>
#include <string>
#include <vector>

#include "guest/jvm/tracked_objects.h"
#include "ledger/object_graph.h"

namespace cairn::jvm {

struct ObjectGraph {
  std::vector<ledger::ListedBlock> objects;
  std::vector<ledger::GraphEdge> edges;
  std::vector<ledger::GraphRoot> roots;
  std::vector<std::string> names = {""};
};

// Every reachable object, in one pause of the JVM. One that is not tracked has site 0.
ObjectGraph walk_heap(jvmtiEnv& jvmti, JNIEnv& jni, std::span<const Tracked> tracked);

}  // namespace cairn::jvm
