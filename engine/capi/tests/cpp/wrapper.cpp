// The header for C++.

#include <shardwheel.hpp>

#include <cstdlib>
#include <future>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace std::chrono_literals;

#define CHECK(condition) \
    ((condition) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), std::abort()))

static void run_something(const shardwheel::driver &driver) {
    while (driver.turn() == 0) std::this_thread::sleep_until(driver.next_wake().value());
}

static void a_lambda_may_be_move_only_and_is_destroyed_once() {
    shardwheel::driver driver;
    auto token = std::make_shared<int>(0);
    auto deadline = shardwheel::clock::now() + 1ms;
    driver.get_scheduler().schedule_at(deadline, [deadline, own = std::make_unique<decltype(token)>(token)] {
        **own += shardwheel::clock::now() >= deadline;
    });
    auto cancelled = driver.get_scheduler().schedule(1h, [token] {});
    CHECK(token.use_count() == 3 && cancelled.cancel());
    run_something(driver);
    CHECK(*token == 1 && token.use_count() == 1);
}

static void durations_round_up_and_saturate() {
    using shardwheel::detail::nanoseconds;
    CHECK(nanoseconds(-1h) == 0 && nanoseconds(1.5ms) == 1500000 && nanoseconds(0.1ns) == 1);
    CHECK(nanoseconds(std::chrono::hours::max()) == SHARDWHEEL_NEVER);
    CHECK(nanoseconds(std::chrono::hours::min()) == 0);
    CHECK(nanoseconds(std::chrono::duration<float>(3600)) == 3'600'000'000'000);
    using ntp_units = std::chrono::duration<std::int64_t, std::ratio<1, std::int64_t(1) << 32>>;
    CHECK(nanoseconds(ntp_units(std::int64_t(2400) << 32)) == 2'400'000'000'000);

    shardwheel::driver driver;
    CHECK(!driver.next_wake());
    auto timer = driver.get_scheduler().schedule_at(shardwheel::clock::time_point::max(), [] {});
    CHECK(driver.turn() == 0 && timer.reset(1h) && timer.reset(shardwheel::clock::now()));
    run_something(driver);
    CHECK(timer.is_finished());
}

static std::vector<std::string> reported;

static void an_exception_is_reported_and_the_task_goes_on() {
    auto before = shardwheel::set_exception_handler([](std::exception_ptr thrown) noexcept {
        try {
            std::rethrow_exception(thrown);
        } catch (const std::exception &exception) {
            reported.emplace_back(exception.what());
        }
    });
    shardwheel::driver driver;
    auto timer = driver.get_scheduler().schedule_with_fixed_delay(0s, 1us, [runs = 0]() mutable {
        if (++runs == 2) shardwheel_cancel_current();
        throw std::runtime_error(std::to_string(runs));
    });
    while (!timer.is_finished()) run_something(driver);
    CHECK((reported == std::vector<std::string>{"1", "2"}));
    shardwheel::set_exception_handler(before);
}

template <class Call> static bool throws(int code, const std::string &cause, Call call) {
    try {
        call();
        return false;
    } catch (const shardwheel::error &error) {
        return error.code() == code && std::string(error.what()).find(cause) != std::string::npos;
    }
}

static void a_failure_throws_and_destroys_the_lambda() {
    shardwheel_settings settings{};
    settings.workers = 5000;
    CHECK(throws(SHARDWHEEL_ERROR_OUT_OF_RANGE, "5000", [&] { shardwheel::engine engine(settings); }));

    shardwheel::engine first, engine = std::move(first);
    engine.shutdown();
    auto token = std::make_shared<int>();
    CHECK(throws(SHARDWHEEL_ERROR_SHUT_DOWN, "shut down", [&] { engine.get_scheduler().schedule(0s, [token] {}); }));
    CHECK(token.use_count() == 1 && engine.await_termination(1h) && engine.get_scheduler().stats().refused == 1);
    CHECK(throws(SHARDWHEEL_ERROR_NULL_POINTER, "engine", [&] { first.shutdown_now(); }));
}

static void a_scoped_timer_waits_for_its_run() {
    shardwheel::engine engine;
    auto timers = engine.get_scheduler();
    std::promise<void> started;
    bool has_ended = false;
    {
        shardwheel::scoped_timer timer(timers);
        timer.schedule_at_fixed_rate(0s, 1h, [&] {
            started.set_value();
            while (timers.stats().cancelled == 0) std::this_thread::yield();
            timer.schedule(0s, [] { CHECK(!"set while the destructor waits"); });
            has_ended = true;
        });
        started.get_future().wait();
    }
    CHECK(has_ended && timers.stats().scheduled == 1);
}

static void a_scoped_timer_waits_for_a_run_that_has_set_the_next_timer() {
    shardwheel::engine engine;
    auto timers = engine.get_scheduler();
    std::promise<void> replaced;
    bool has_ended = false;
    shardwheel::scoped_timer timer(timers);
    timer.schedule(0s, [&] {
        timer.schedule(1h, [] {});
        timer.schedule_at(shardwheel::clock::now() + 1h, [] {});
        replaced.set_value();
        while (timers.stats().cancelled < 2) std::this_thread::yield();
        has_ended = true;
    });
    replaced.get_future().wait();
    timer.cancel_and_wait();
    CHECK(has_ended && timers.stats().pending == 0);
    timer.schedule(1h, [] {});
    CHECK(timer.cancel());
}

static void two_runs_of_a_scoped_timer_set_it_without_waiting_for_each_other() {
    shardwheel::engine engine;
    std::promise<void> second_has_set, first_has_set;
    shardwheel::scoped_timer timer(engine.get_scheduler());
    timer.schedule(0s, [&] {
        timer.schedule(0s, [&] {
            timer.schedule(1h, [] {});
            second_has_set.set_value();
        });
        second_has_set.get_future().wait();
        timer.schedule(1h, [] {});
        first_has_set.set_value();
    });
    first_has_set.get_future().wait();
    CHECK(engine.get_scheduler().stats().pending == 1);
}

// A shutdown cancels all timers first, and then releases them, the earliest first.
static void a_wait_destroys_a_task_that_a_shutdown_has_yet_to_release() {
    auto token = std::make_shared<int>();
    long owners_after_the_wait = 0;
    {
        shardwheel::driver driver;
        auto later = driver.get_scheduler().schedule(2h, [token] {});
        std::shared_ptr<void> waiter(nullptr, [&, later](void *) {
            CHECK(!later.cancel_and_wait());
            owners_after_the_wait = token.use_count();
        });
        driver.get_scheduler().schedule(1h, [waiter = std::move(waiter)] {});
    }
    CHECK(owners_after_the_wait == 1);
}

static void a_timer_that_never_repeats_runs_once_for_each_reset() {
    shardwheel::driver driver;
    int runs = 0;
    shardwheel::scoped_timer timer(driver.get_scheduler());
    timer.schedule_with_fixed_delay(0s, shardwheel::clock::duration::max(),
                                    [&] { CHECK(++runs > 1 || timer.reset(0s)); });
    while (runs < 2) run_something(driver);
    CHECK(driver.turn() == 0 && timer.reset(0s));
    run_something(driver);
    CHECK(runs == 3);
}

static void a_task_may_use_a_driver_that_is_being_destroyed() {
    bool is_refused = false;
    {
        shardwheel::driver driver;
        driver.get_scheduler().schedule(0s, [&] {
            is_refused = throws(SHARDWHEEL_ERROR_SHUT_DOWN, "", [&] { driver.get_scheduler().schedule(0s, [] {}); });
        });
    }
    CHECK(is_refused);
}

int main() {
    alarm(60);
    a_lambda_may_be_move_only_and_is_destroyed_once();
    durations_round_up_and_saturate();
    an_exception_is_reported_and_the_task_goes_on();
    a_failure_throws_and_destroys_the_lambda();
    a_scoped_timer_waits_for_its_run();
    a_scoped_timer_waits_for_a_run_that_has_set_the_next_timer();
    two_runs_of_a_scoped_timer_set_it_without_waiting_for_each_other();
    a_wait_destroys_a_task_that_a_shutdown_has_yet_to_release();
    a_timer_that_never_repeats_runs_once_for_each_reset();
    a_task_may_use_a_driver_that_is_being_destroyed();
}
