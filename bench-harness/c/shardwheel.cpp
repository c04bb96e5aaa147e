// A driver, through the shared library.

#include "workloads.hpp"

#include <shardwheel.h>
#include <sys/epoll.h>

struct Shardwheel {
    struct Timer : Timed {
        shardwheel_timer *handle;
    };

    shardwheel_driver *driver;
    const shardwheel_scheduler *scheduler;
    int poller = epoll_create1(0);
    bool is_precise;

    // In every mode it is in an epoll loop, as the peers are.
    explicit Shardwheel(Mode mode) : is_precise(mode == Mode::precise) {
        CHECK(shardwheel_driver_new(&driver) == 0);
        scheduler = shardwheel_driver_scheduler(driver);
        epoll_event event{EPOLLIN, {}};
        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, shardwheel_driver_fd(driver), &event) == 0);
    }

    void init(Timer &) {}
    void enter_thread() {}

    void set(Timer &timer, std::uint64_t delay) {
        auto run = [](void *timer) { fired(*static_cast<Timer *>(timer)); };
        // A deadline is exact, while a delay counts from a cached clock.
        CHECK((is_precise ? shardwheel_schedule_at(scheduler, timer.deadline, run, nullptr, &timer, &timer.handle)
                          : shardwheel_schedule(scheduler, delay, run, nullptr, &timer, &timer.handle)) == 0);
    }

    bool cancel(Timer &timer) {
        bool is_cancelled = shardwheel_timer_cancel(timer.handle);
        shardwheel_timer_free(timer.handle);
        return is_cancelled;
    }

    void poll() { turn_if_readable(0); }
    void wait() { turn_if_readable(-1); }

    void turn_if_readable(int timeout) {
        epoll_event event;
        if (epoll_wait(poller, &event, 1, timeout) == 1) shardwheel_driver_turn(driver);
    }
};

int main(int argc, char **argv) { return run<Shardwheel>(argc, argv); }
