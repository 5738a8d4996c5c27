#pragma once

#include <filesystem>
#include <memory>

namespace voxdose {

/// While the returned object lives, a signal that ends the program first removes the files. One may exist at
/// a time.
std::shared_ptr<void> remove_on_signal(const std::filesystem::path& path, const std::filesystem::path& other);

/// After this call, a signal to end the program only requests a stop, so that the run can finish its batch
/// and save. Ctrl-C pressed again does what it did before.
void catch_stop_signals();
bool is_stop_asked();
/// Whether SIGCONT has come since the last call. Open MPI's mpirun sends it a second before SIGTERM, and
/// SIGKILL a second after, so a checkpoint that starts on it has twice the time.
bool take_stop_warning();

}  // namespace voxdose
