// shardwheel for C++17: handles that free themselves, std::chrono and lambdas.
//
// The rules for threads are those of shardwheel.h. A call that fails throws `shardwheel::error`.

#ifndef SHARDWHEEL_HPP
#define SHARDWHEEL_HPP

#include "shardwheel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace shardwheel {

// On Linux, this is `CLOCK_MONOTONIC`.
using clock = std::chrono::steady_clock;

// A `shardwheel_error`, whose `what` names the cause.
class error : public std::runtime_error {
public:
    error(int code, const char *cause) : std::runtime_error(cause), code_(code) {}
    int code() const noexcept { return code_; }

private:
    int code_;
};

// Hears of an exception that has left a lambda, on the thread that has run the lambda.
using exception_handler = void (*)(std::exception_ptr) noexcept;

namespace detail {

inline void print_exception(std::exception_ptr thrown) noexcept {
    try {
        std::rethrow_exception(thrown);
    } catch (const std::exception &exception) {
        std::fprintf(stderr, "shardwheel: a task has thrown: %s\n", exception.what());
    } catch (...) {
        std::fputs("shardwheel: a task has thrown\n", stderr);
    }
}

inline std::atomic<exception_handler> handler{print_exception};

inline int check(int result) {
    if (result < 0) throw error(result, shardwheel_last_error_message());
    return result;
}

// Rounds up, so that no timer is early. What is negative becomes zero, and what is too long never ends.
template <class Rep, class Period>
std::uint64_t nanoseconds(std::chrono::duration<Rep, Period> duration) {
    // Wide enough for every count, so that no unit overflows and no nanosecond is lost.
    long double count = std::ceil(std::chrono::duration<long double, std::nano>(duration).count());
    if (count <= 0) return 0;
    return count < 9e18L ? static_cast<std::uint64_t>(count) : SHARDWHEEL_NEVER;
}

// What a timer and the copies of its handle share.
class shared_timer {
public:
    shardwheel_timer *raw = nullptr;
    // The timer's own reference, until its `release`.
    std::shared_ptr<shared_timer> self;

    virtual ~shared_timer() { shardwheel_timer_free(raw); }

    static void run(void *timer) noexcept {
        try {
            static_cast<shared_timer *>(timer)->call();
        } catch (...) {
            handler.load()(std::current_exception());
        }
    }

    static void release(void *timer) noexcept {
        auto last = std::move(static_cast<shared_timer *>(timer)->self);
        last->destroy_task();
    }

    // Destroys the task once. A second caller waits for that, unless it is inside the destructor.
    void destroy_task() noexcept {
        std::lock_guard lock(mutex_);
        if (!std::exchange(is_destroyed_, true)) destroy();
    }

private:
    virtual void call() = 0;
    virtual void destroy() noexcept = 0;

    std::recursive_mutex mutex_;
    bool is_destroyed_ = false;
};

template <class Task> class timer_with final : public shared_timer {
public:
    template <class From> explicit timer_with(From &&task) : task_(std::in_place, std::forward<From>(task)) {}

private:
    void call() override { (*task_)(); }
    void destroy() noexcept override { task_.reset(); }

    std::optional<Task> task_;
};

// Not a `unique_ptr`: the callbacks that `Free` runs may use the handle, which must then still be there.
template <class Raw, void Free(Raw *)> class handle {
public:
    explicit handle(Raw *raw = nullptr) noexcept : raw_(raw) {}
    handle(handle &&other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
    handle &operator=(handle other) noexcept {
        std::swap(raw_, other.raw_);
        return *this;
    }
    ~handle() { Free(raw_); }

    // For the functions of shardwheel.h. It still belongs to this object.
    Raw *native_handle() const noexcept { return raw_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

protected:
    Raw *raw_;
};

} // namespace detail

// Sets who hears of exceptions, and returns the handler before. The default, or null, prints one line to
// standard error. After an exception, a repeating task goes on.
inline exception_handler set_exception_handler(exception_handler handler) noexcept {
    return detail::handler.exchange(handler ? handler : detail::print_exception);
}

// The handle of a timer, which can be copied. Destroying it leaves the timer set. If it is empty, its methods
// return false.
class timer {
public:
    timer() = default;

    bool cancel() const noexcept { return shared_ && shardwheel_timer_cancel(shared_->raw); }
    bool is_finished() const noexcept { return shared_ && shardwheel_timer_is_finished(shared_->raw); }

    // Afterwards the task has been destroyed, whoever has cancelled it, unless this call is inside the task.
    bool cancel_and_wait() const noexcept {
        // A copy, because the task may own this handle.
        auto shared = shared_;
        if (!shared) return false;
        bool has_stopped_it = shardwheel_timer_cancel_and_wait(shared->raw);
        if (shardwheel_timer_is_finished(shared->raw)) shared->destroy_task();
        return has_stopped_it;
    }

    template <class Rep, class Period> bool reset(std::chrono::duration<Rep, Period> delay) const noexcept {
        return shared_ && shardwheel_timer_reset(shared_->raw, detail::nanoseconds(delay));
    }

    template <class Duration> bool reset(std::chrono::time_point<clock, Duration> deadline) const noexcept {
        return shared_ && shardwheel_timer_reset_at(shared_->raw, detail::nanoseconds(deadline.time_since_epoch()));
    }

    // For the functions of shardwheel.h. It still belongs to this object.
    shardwheel_timer *native_handle() const noexcept { return shared_ ? shared_->raw : nullptr; }
    explicit operator bool() const noexcept { return shared_ != nullptr; }

private:
    friend class scheduler;
    std::shared_ptr<detail::shared_timer> shared_;
};

// Sets timers, from any thread. It is a pointer, and must not outlive its engine or driver.
//
// Each timer owns a copy of its task, which may be move-only, and destroys it when the timer ends.
class scheduler {
public:
    explicit scheduler(const shardwheel_scheduler *raw) noexcept : raw_(raw) {}

    template <class Rep, class Period, class Task>
    timer schedule(std::chrono::duration<Rep, Period> delay, Task &&task) const {
        return set(shardwheel_schedule, std::forward<Task>(task), delay);
    }

    template <class Duration, class Task>
    timer schedule_at(std::chrono::time_point<clock, Duration> deadline, Task &&task) const {
        return set(shardwheel_schedule_at, std::forward<Task>(task), deadline.time_since_epoch());
    }

    template <class First, class Period, class Task>
    timer schedule_at_fixed_rate(First first, Period period, Task &&task) const {
        return set(shardwheel_schedule_at_fixed_rate, std::forward<Task>(task), first, period);
    }

    template <class First, class Delay, class Task>
    timer schedule_with_fixed_delay(First first, Delay delay, Task &&task) const {
        return set(shardwheel_schedule_with_fixed_delay, std::forward<Task>(task), first, delay);
    }

    shardwheel_stats stats() const {
        shardwheel_stats stats;
        detail::check(shardwheel_scheduler_stats(raw_, &stats, sizeof stats));
        return stats;
    }

    const shardwheel_scheduler *native_handle() const noexcept { return raw_; }

private:
    template <class Function, class Task, class... Times>
    timer set(Function function, Task &&task, Times... times) const {
        using detail::shared_timer;
        timer made;
        made.shared_ = std::make_shared<detail::timer_with<std::decay_t<Task>>>(std::forward<Task>(task));
        shared_timer *shared = made.shared_.get();
        shared->self = made.shared_;
        int result = function(raw_, detail::nanoseconds(times)..., shared_timer::run, shared_timer::release,
                              shared, &shared->raw);
        if (result < 0) shared->self.reset();
        detail::check(result);
        return made;
    }

    const shardwheel_scheduler *raw_;
};

// The process's shared scheduler.
inline scheduler global() noexcept { return scheduler(shardwheel_global()); }

// One timer at a time, which is cancelled and waited for when this is destroyed. Make it the last member of an
// object whose `this` the lambda holds.
//
// Each `schedule` is that of `scheduler`, and cancels the timer before it without waiting for a run. Any thread may
// call the methods, and the lambdas may do so even while the destructor waits for them.
class scoped_timer {
public:
    explicit scoped_timer(scheduler on = global()) noexcept : on_(on) {}
    scoped_timer(const scoped_timer &) = delete;
    scoped_timer &operator=(const scoped_timer &) = delete;
    ~scoped_timer() { cancel_and_wait(); }

    template <class Delay, class Task> void schedule(Delay delay, Task &&task) {
        replace([&] { return on_.schedule(delay, std::forward<Task>(task)); });
    }

    template <class Deadline, class Task> void schedule_at(Deadline deadline, Task &&task) {
        replace([&] { return on_.schedule_at(deadline, std::forward<Task>(task)); });
    }

    template <class First, class Period, class Task>
    void schedule_at_fixed_rate(First first, Period period, Task &&task) {
        replace([&] { return on_.schedule_at_fixed_rate(first, period, std::forward<Task>(task)); });
    }

    template <class First, class Delay, class Task>
    void schedule_with_fixed_delay(First first, Delay delay, Task &&task) {
        replace([&] { return on_.schedule_with_fixed_delay(first, delay, std::forward<Task>(task)); });
    }

    bool cancel() const noexcept { return current().cancel(); }
    template <class Time> bool reset(Time time) const noexcept { return current().reset(time); }

    // Like that of `timer`, for every timer that has been set here. Until it returns, no other is set, so that
    // a lambda which sets the next timer cannot keep it waiting.
    void cancel_and_wait() noexcept {
        std::unique_lock lock(mutex_);
        waiters_++;
        lock.unlock();
        // The list stays as it is while there are waiters.
        for (auto each = timers_.rbegin(); each != timers_.rend(); ++each) each->cancel_and_wait();
        lock.lock();
        waiters_--;
    }

private:
    timer current() const noexcept {
        std::lock_guard lock(mutex_);
        return timers_.empty() ? timer() : timers_.back();
    }

    // The timer is set under the lock, so that even its first run finds it here.
    template <class Set> void replace(Set set) {
        std::unique_lock lock(mutex_);
        if (waiters_ > 0) return;
        timer before = current();
        timers_.reserve(timers_.size() + 1);
        timers_.push_back(set());
        auto is_finished = [](const timer &each) { return each.is_finished(); };
        timers_.erase(std::remove_if(timers_.begin(), timers_.end(), is_finished), timers_.end());
        lock.unlock();
        before.cancel();
    }

    scheduler on_;
    // Recursive, because a task that is refused is destroyed under it.
    mutable std::recursive_mutex mutex_;
    // The current timer comes last. The others have been cancelled, and may still be in a run.
    std::vector<timer> timers_;
    int waiters_ = 0;
};

// An engine with a pool of threads. Its destructor is `shardwheel_engine_free`.
class engine : public detail::handle<shardwheel_engine, shardwheel_engine_free> {
public:
    explicit engine(const shardwheel_settings &settings = {}) {
        detail::check(shardwheel_engine_new_with(&settings, sizeof settings, &raw_));
    }

    scheduler get_scheduler() const noexcept { return scheduler(shardwheel_engine_scheduler(raw_)); }
    void shutdown() const { detail::check(shardwheel_engine_shutdown(raw_)); }
    void shutdown_now() const { detail::check(shardwheel_engine_shutdown_now(raw_)); }

    template <class Rep, class Period>
    bool await_termination(std::chrono::duration<Rep, Period> timeout) const noexcept {
        return shardwheel_engine_await_termination(raw_, detail::nanoseconds(timeout));
    }
};

// An engine with no threads, for your own loop. Its destructor is `shardwheel_driver_free`.
class driver : public detail::handle<shardwheel_driver, shardwheel_driver_free> {
public:
    explicit driver(const shardwheel_settings &settings = {}) {
        detail::check(shardwheel_driver_new_with(&settings, sizeof settings, &raw_));
    }

    scheduler get_scheduler() const noexcept { return scheduler(shardwheel_driver_scheduler(raw_)); }
    std::size_t turn() const noexcept { return shardwheel_driver_turn(raw_); }
    int fd() const { return detail::check(shardwheel_driver_fd(raw_)); }

    std::size_t turn_until(clock::time_point time) const noexcept {
        return shardwheel_driver_turn_until(raw_, detail::nanoseconds(time.time_since_epoch()));
    }

    // Empty if no turn is needed before the clock ends.
    std::optional<clock::time_point> next_wake() const noexcept {
        std::uint64_t wake = shardwheel_driver_next_wake(raw_);
        if (wake > INT64_MAX) return std::nullopt;
        return clock::time_point(std::chrono::nanoseconds(static_cast<std::int64_t>(wake)));
    }
};

} // namespace shardwheel

#endif // SHARDWHEEL_HPP
