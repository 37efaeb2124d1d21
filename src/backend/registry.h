// The backends by name: those that are built in, and those of the options' libraries.
#pragma once

#include "backend/factory.h"

namespace treadle::backend {

using BackendEntries = std::vector<BackendEntry>;

/// The backend that runs every node, and comes last if the options name none.
std::string host_backend_name();

/// The backends that the options name, in order. Throws if one is unknown or has no device.
/// Warns of options that none of them will act on.
BackendEntries create_backends(const Options& options);

/// Those that come before the host's if the options name no backends. The first call in a process
/// loads the drivers, and may take a second.
BackendEntries create_default_devices(const Options& options);

/// Whether `create_default_devices` would be slow, and the options can be checked without it.
bool may_list_devices_later(const Options& options);

/// Throws what `create_backends` would for a backend, a name or a value, but needs no device.
void check_names_and_values(const Options& options);

/// For the self-test of the built-in device with that id.
SubjectSource test_subjects(const std::string& id);

/// The backend `reference`, with whose results a self-test compares.
std::unique_ptr<Backend> create_oracle();

}  // namespace treadle::backend
