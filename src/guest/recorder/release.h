#pragma once

// Gives the recorder's memory up when the program needs it.
namespace cairn::guest {

bool holds_recorder_memory();

// Stops recording for good, waits for other threads to finish their events, and unmaps the tables.
// What has been recorded stays in the ledger's file.
void release_recorder_memory();

}  // namespace cairn::guest
