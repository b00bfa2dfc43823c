#pragma once

// The last sync of each device, so that no print or report is lost when the process ends.

#include "runtime/host/open_device.hpp"

namespace cubist::runtime {

/// For a device that has just been opened.
void prepare_for_exit(OpenDevice& device);

/// Arranges that sync again, for work that follows a fork, or that a destructor queues
/// during the exit.
void sync_at_exit(OpenDevice& device);

/// After a driver has compiled, and so may have added exit handlers: keeps that sync ahead of them.
void keep_exit_sync_first();

/// Whether this thread is making that sync. `main`'s variables are gone by then, so it must not
/// call the user's code.
bool is_syncing_at_exit();

}  // namespace cubist::runtime
