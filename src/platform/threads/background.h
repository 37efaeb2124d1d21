// Threads that work in the background, and that nothing waits for but the end of the process.
#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace treadle {

/// Runs `task`, which must not throw, on a new thread. Returns false if the system refuses one, or
/// if the process is exiting. An exit requests `stop`, and waits for the task to return.
[[nodiscard]] bool start_in_background(std::function<void()> task, std::stop_source stop);

/// Starts a thread that helps the calling one, which must join it. If the caller is a background
/// thread, so is the helper.
std::jthread start_helper(std::function<void()> task);

bool is_background_thread();

/// Whether this is a background thread whose task should return.
bool is_background_stop_requested();

/// To be called after a background thread has loaded a library, so that an exit from any thread
/// stops the tasks before it destroys that library's objects.
void stop_background_first_at_exit();

/// Waits until the tasks that were started so far have returned.
void join_background_threads();

}  // namespace treadle
