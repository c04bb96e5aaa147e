// shardwheel: a lock-free timer engine. cbindgen has generated this file from the library's sources.
//
// These rules hold for every function:
//
// - A function that returns `int` returns a negative `shardwheel_error` if it fails.
// - A pointer may be NULL only where the comment says so. Otherwise NULL makes the call fail: it returns an
//   error, false, zero or NULL, and `shardwheel_last_error_message` names the argument.
// - The library keeps no pointer that you pass, except for callbacks and their data.
// - Times are nanoseconds. A deadline is on `CLOCK_MONOTONIC`, and `SHARDWHEEL_NEVER` never comes.
// - A callback may call any function here, unless a comment says otherwise. It must return, and so must
//   not throw, call `longjmp` or end its thread.
// - A child of `fork` may free the engines, drivers and handles that it has inherited, and nothing more.
//   Their timers neither run nor release their data there.
// - No function may be called from a signal handler.

#ifndef SHARDWHEEL_H
#define SHARDWHEEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The first part of the header's version.
#define SHARDWHEEL_VERSION_MAJOR 0

// The second part of the header's version.
#define SHARDWHEEL_VERSION_MINOR 4

// The third part of the header's version.
#define SHARDWHEEL_VERSION_PATCH 0

// The deadline or the delay that never ends.
#define SHARDWHEEL_NEVER UINT64_MAX

// A flag of the settings: `shardwheel_engine_shutdown` cancels the one-shots that are not due yet.
#define SHARDWHEEL_CANCEL_DELAYED_AT_SHUTDOWN 1

// A flag of the settings: repeating timers go on after `shardwheel_engine_shutdown`.
#define SHARDWHEEL_CONTINUE_PERIODIC_AFTER_SHUTDOWN 2

// A flag of the settings: a pool's threads never change their timer slack or their scheduler slice.
#define SHARDWHEEL_NO_TUNING 4

// How many buckets the histogram of lateness has.
#define SHARDWHEEL_LATENESS_BUCKETS 25

// Why a call has failed. Later versions may add codes.
typedef enum shardwheel_error {
  // An argument that must not be NULL is NULL.
  SHARDWHEEL_ERROR_NULL_POINTER = -1,
  // A setting, a period or a struct's size is out of range.
  SHARDWHEEL_ERROR_OUT_OF_RANGE = -2,
  // The engine or the driver has been shut down, or belongs to the parent of this process.
  SHARDWHEEL_ERROR_SHUT_DOWN = -3,
  // As many tasks are pending as the capacity allows.
  SHARDWHEEL_ERROR_FULL = -4,
  // The system has refused a thread, a descriptor or a core.
  SHARDWHEEL_ERROR_SYSTEM = -5,
  // The library has a bug, which it has described on standard error.
  SHARDWHEEL_ERROR_INTERNAL = -6,
} shardwheel_error;

// Whether each worker of a pool stays on one core.
typedef enum shardwheel_pinning {
  // The system places the workers.
  SHARDWHEEL_PINNING_OFF = 0,
  // There is one worker on each allowed core, if the two numbers are equal and no seccomp filter is on.
  SHARDWHEEL_PINNING_AUTO = 1,
  // The workers take the `cores` of the settings in turn.
  SHARDWHEEL_PINNING_CORES = 2,
} shardwheel_pinning;

// An engine with no threads. Its timers run when your loop calls `shardwheel_driver_turn`.
typedef struct shardwheel_driver shardwheel_driver;

// An engine whose timers run on a pool of its own threads. A callback may block there.
typedef struct shardwheel_engine shardwheel_engine;

// Where timers are set. It belongs to its engine or driver, and is never freed by itself.
typedef struct shardwheel_scheduler shardwheel_scheduler;

// The handle of a timer. It stays valid until you free it, even after the timer has ended and its engine is
// gone. Several threads may use one handle at once, as long as none frees it meanwhile.
typedef struct shardwheel_timer shardwheel_timer;

// A function of yours, which gets the `data` that you have given with it.
typedef void (*shardwheel_callback)(void *data);

// The settings of an engine or a driver. Zero is the default of every field, so start from `= {0}`, or
// from `{}` in C++.
//
// Pass it with its `sizeof`. Later versions add fields at the end, and take the old size too.
typedef struct shardwheel_settings {
  // How long before each deadline a pool's workers wake, to spin for the rest. At most a second.
  uint64_t spin_ns;
  // Deadlines are rounded up to multiples of this, at most a minute, so that they share wake-ups.
  uint64_t resolution_ns;
  // A pool's permanent threads, up to 4,096. By default there is one for each core.
  size_t workers;
  // The most threads of a pool, with those that stand in while callbacks block. The default is 512.
  // With 1, also in a driver, timers start strictly in the order of their deadlines.
  size_t max_threads;
  // The most timers that may be pending. By default there is no limit.
  size_t capacity;
  // A `shardwheel_pinning`.
  uint32_t pinning;
  // The flags above, joined with `|`.
  uint32_t flags;
  // The cores for `SHARDWHEEL_PINNING_CORES`. They are copied.
  const size_t *cores;
  // How many `cores` there are.
  size_t core_count;
  // A driver calls this hook when a timer needs a turn before the time that `shardwheel_driver_next_wake`
  // last told. It runs on the thread that sets the timer, and must neither block nor call this library.
  // It may come just before your loop sleeps, so use a signal that is remembered, such as an eventfd.
  shardwheel_callback on_earlier_timer;
  // The argument of `on_earlier_timer`. It stays yours, and must last until the driver is freed.
  void *hook_data;
} shardwheel_settings;

// The counters of an engine or a driver.
//
// Pass it with its `sizeof`. Later versions add fields at the end, and take the old size too.
typedef struct shardwheel_stats {
  // Timers that have been accepted. A repeating one counts once.
  uint64_t scheduled;
  // One-shots that have not started, and repeating timers that have not ended.
  uint64_t pending;
  // Runs that have ended.
  uint64_t completed;
  // Timers that a call or a shutdown has cancelled.
  uint64_t cancelled;
  // Timers that have been refused.
  uint64_t refused;
  // Runs that another thread has taken over from a busy worker.
  uint64_t stolen;
  // The threads of the pool that run callbacks.
  uint64_t threads;
  // How many of these threads are at work.
  uint64_t busy_threads;
  // Runs by how late they started. Each is in the first bucket `n` for which it was under 2^n µs late, or
  // else in the last.
  uint64_t lateness[SHARDWHEEL_LATENESS_BUCKETS];
} shardwheel_stats;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library that is linked, such as "0.4.0".
//
// The text is static. Any thread may call this.
const char *shardwheel_version(void);

// What the error `code` means. Any number is valid.
//
// The text is static. Any thread may call this.
const char *shardwheel_strerror(int code);

// The cause of the last failure on the calling thread, such as "workers must be from 1 to 4096, not
// 5000". It is empty if no call has failed.
//
// The text belongs to the library, and lasts until another call fails on this thread or the thread ends.
// Any thread may call this.
const char *shardwheel_last_error_message(void);

// The present on `CLOCK_MONOTONIC`. Any thread may call this.
uint64_t shardwheel_now(void);

// The process's shared scheduler. Its pool starts with the first task, and is never stopped. So
// the timers that are pending when the process exits do not release their data.
//
// The pointer stays valid, but a child of `fork` must ask again. Any thread may call this.
const struct shardwheel_scheduler *shardwheel_global(void);

// Calls `run(data)` once, `delay_ns` from now and never earlier. A pool calls it on one of its threads,
// and a driver in a turn.
//
// If this call succeeds, the timer owns `data`. It calls `release(data)` exactly once: after the last
// run, or on the thread that cancels it or shuts its engine down. After an error, `data` is still yours,
// and neither function is called. `release` and `data` may be NULL.
//
// `*out` gets a handle that you own and must free, or NULL after an error. `out` may be NULL if you need
// no handle. `*out` is written before the timer can run, and this call does not touch it after that. So the
// callbacks may use or free the handle, and the memory that holds it.
//
// Any thread may call this. It takes no lock, and calls no callback of a timer.
int shardwheel_schedule(const struct shardwheel_scheduler *scheduler,
                        uint64_t delay_ns,
                        shardwheel_callback run,
                        shardwheel_callback release,
                        void *data,
                        struct shardwheel_timer **out);

// Like `shardwheel_schedule`, at `deadline_ns`. A deadline that has passed means now.
//
// The rules for `data`, for `out` and for threads are the same.
int shardwheel_schedule_at(const struct shardwheel_scheduler *scheduler,
                           uint64_t deadline_ns,
                           shardwheel_callback run,
                           shardwheel_callback release,
                           void *data,
                           struct shardwheel_timer **out);

// Calls `run(data)` after `first_ns` and then every `period_ns`, which must not be zero, until the timer is
// cancelled. Runs never overlap and do not drift, and late ones are made up for.
//
// The rules for `data`, for `out` and for threads are those of `shardwheel_schedule`.
int shardwheel_schedule_at_fixed_rate(const struct shardwheel_scheduler *scheduler,
                                      uint64_t first_ns,
                                      uint64_t period_ns,
                                      shardwheel_callback run,
                                      shardwheel_callback release,
                                      void *data,
                                      struct shardwheel_timer **out);

// Calls `run(data)` after `first_ns`, and then `delay_ns` after the end of each run, until the timer is
// cancelled. `delay_ns` must not be zero.
//
// The rules for `data`, for `out` and for threads are those of `shardwheel_schedule`.
int shardwheel_schedule_with_fixed_delay(const struct shardwheel_scheduler *scheduler,
                                         uint64_t first_ns,
                                         uint64_t delay_ns,
                                         shardwheel_callback run,
                                         shardwheel_callback release,
                                         void *data,
                                         struct shardwheel_timer **out);

// Stops the timer, and returns true for the one call that does so.
//
// A one-shot can be stopped until it starts. A repeating timer starts no further run, and a run in progress
// goes on. If this call returns true and no run is in progress, it has released the data. The handle stays yours,
// and `release` may free it.
//
// Any thread may call this. It takes no lock, and does not wait.
bool shardwheel_timer_cancel(struct shardwheel_timer *timer);

// Like `shardwheel_timer_cancel`, and then waits for a run in progress to end. Afterwards `run` is not
// running and never starts again, so you can free what it uses.
//
// The data still belongs to the timer until `release`, which is called by whoever has stopped the timer, or
// after the last run. So this call has waited for `release` too, unless another call or a shutdown came first.
//
// Any thread may call this. Inside the timer's own `run` or `release`, it does not wait. Do not hold a lock
// that those take, and do not have two timers wait for each other. The handle stays yours.
bool shardwheel_timer_cancel_and_wait(struct shardwheel_timer *timer);

// Moves the timer's next run to `delay_ns` from now, earlier or later. Returns false if the timer has been
// cancelled, or is a one-shot that has started. For a timer that can be set again and again, use a fixed
// delay of `SHARDWHEEL_NEVER`: each reset then gives one run, also from inside a run.
//
// The handle stays yours. Any thread may call this. It takes no lock, and does not wait.
bool shardwheel_timer_reset(struct shardwheel_timer *timer, uint64_t delay_ns);

// Like `shardwheel_timer_reset`, to `deadline_ns`. The handle stays yours, and any thread may call this.
bool shardwheel_timer_reset_at(struct shardwheel_timer *timer, uint64_t deadline_ns);

// Whether the timer has run for the last time, or has been cancelled and has no run in progress.
//
// The handle stays yours. Any thread may call this.
bool shardwheel_timer_is_finished(const struct shardwheel_timer *timer);

// Frees the handle, which may be NULL. The timer stays set, and still owns its data.
//
// Any thread may call this, once, when no other thread uses the handle.
void shardwheel_timer_free(struct shardwheel_timer *timer);

// Cancels the timer whose `run` the calling thread is in, so that a repeating one can end itself without a
// handle. Returns what `shardwheel_timer_cancel` would, and false outside a run.
//
// The data is released after the run. Any thread may call this.
bool shardwheel_cancel_current(void);

// Whether the run that the calling thread is in should end soon, because its engine is being freed or has
// had `shardwheel_engine_shutdown_now`. It is false outside a run. Any thread may call this.
bool shardwheel_interrupted(void);

// Makes a driver with the default settings.
//
// `*out` gets a driver that you own and must free, or NULL after an error. Any thread may call this.
int shardwheel_driver_new(struct shardwheel_driver **out);

// Like `shardwheel_driver_new`, with `settings` of `size` bytes. Those for a pool are checked, and
// have no effect.
//
// The settings stay yours, and you own `*out`. Any thread may call this.
int shardwheel_driver_new_with(const struct shardwheel_settings *settings,
                               size_t size,
                               struct shardwheel_driver **out);

// The driver's scheduler, which is valid until `shardwheel_driver_free` returns. Any thread may call this.
const struct shardwheel_scheduler *shardwheel_driver_scheduler(const struct shardwheel_driver *driver);

// Runs the timers that are due on the calling thread, and returns how many. One turn runs a few hundred at
// most. If it leaves any, the next turn is due at once.
//
// The driver stays yours. Any thread may call this, and usually only your loop's does.
size_t shardwheel_driver_turn(struct shardwheel_driver *driver);

// Like `shardwheel_driver_turn`, for the timers that were due at `time_ns`. Read the clock, poll your sockets
// and then call this, and no timeout fires before you have seen a reply that came in time.
//
// The driver stays yours. Any thread may call this.
size_t shardwheel_driver_turn_until(struct shardwheel_driver *driver, uint64_t time_ns);

// A descriptor that is readable when a turn is needed, or a negative error. Wait for it beside your
// sockets, level- or edge-triggered.
//
// It belongs to the driver, so do not read or close it, and take it out of your loop before you free the
// driver. Any thread may call this.
int shardwheel_driver_fd(struct shardwheel_driver *driver);

// When the next turn is needed, for a loop that does not wait for the descriptor. It is `SHARDWHEEL_NEVER`
// if none is, and after an error. Ask again after each turn. Meanwhile `on_earlier_timer` tells you of any
// timer that needs a turn sooner.
//
// The driver stays yours. Call this on the thread that is about to sleep.
uint64_t shardwheel_driver_next_wake(struct shardwheel_driver *driver);

// Frees the driver, which may be NULL. It refuses new timers, runs the one-shots that are due, cancels the
// other timers and releases their data. The handles of timers stay valid, and yours to free.
//
// Any thread may call this, once, when no other thread uses the driver or its scheduler. If one of the
// driver's callbacks calls it, the driver is freed when that turn ends.
void shardwheel_driver_free(struct shardwheel_driver *driver);

// Starts an engine with the default settings. Its threads inherit the caller's signal mask.
//
// `*out` gets an engine that you own and must free, or NULL after an error. Any thread may call this.
int shardwheel_engine_new(struct shardwheel_engine **out);

// Like `shardwheel_engine_new`, with `settings` of `size` bytes.
//
// The settings stay yours, and you own `*out`. Any thread may call this.
int shardwheel_engine_new_with(const struct shardwheel_settings *settings,
                               size_t size,
                               struct shardwheel_engine **out);

// The engine's scheduler, which is valid for as long as the engine is. Any thread may call this.
const struct shardwheel_scheduler *shardwheel_engine_scheduler(const struct shardwheel_engine *engine);

// Refuses new timers from now on, and does not wait. Unless the flags of the settings say otherwise,
// one-shots still run at their deadlines, and repeating timers are cancelled.
//
// The engine stays yours to free. Any thread may call this, any number of times.
int shardwheel_engine_shutdown(struct shardwheel_engine *engine);

// Refuses new timers from now on, cancels all that have not started, and releases their data. Runs in
// progress see `shardwheel_interrupted`, and this call does not wait for them.
//
// The engine stays yours to free. Any thread may call this, any number of times.
int shardwheel_engine_shutdown_now(struct shardwheel_engine *engine);

// Waits until the engine has been shut down, has no timer left, and its threads have ended. Returns false
// if `timeout_ns` passes first.
//
// The engine stays yours to free. Any thread may call this, but a callback of this engine waits in vain.
bool shardwheel_engine_await_termination(struct shardwheel_engine *engine, uint64_t timeout_ns);

// Frees the engine, which may be NULL. It refuses new timers, runs the one-shots that are due, cancels the
// other timers, releases their data and waits for its threads. The handles of timers stay valid, and yours
// to free.
//
// Any thread may call this, once, when only the engine's own threads may still use it or its scheduler. Their
// callbacks may do so until they end, and get `SHARDWHEEL_ERROR_SHUT_DOWN`. One of them may also make this
// call, which then does not always wait for the others.
void shardwheel_engine_free(struct shardwheel_engine *engine);

// Fills the `size` bytes of `stats`, which stay yours.
//
// Any thread may call this. It reads the counts of every thread, so it is not meant for each request.
int shardwheel_scheduler_stats(const struct shardwheel_scheduler *scheduler,
                               struct shardwheel_stats *stats,
                               size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SHARDWHEEL_H */
