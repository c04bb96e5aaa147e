// libuv's heap, which only its loop's thread may touch. It counts whole milliseconds, from the loop's last
// reading of the clock.

#include "workloads.hpp"

#include <uv.h>

struct Libuv {
    struct Timer : Timed {
        uv_timer_t handle;
    };

    uv_loop_t *loop = uv_default_loop();
    bool is_precise;

    explicit Libuv(Mode mode) : is_precise(mode == Mode::precise) { CHECK(mode != Mode::threads); }

    void init(Timer &timer) {
        uv_timer_init(loop, &timer.handle);
        timer.handle.data = &timer;
    }

    void enter_thread() {}

    void set(Timer &timer, std::uint64_t delay) {
        if (is_precise) uv_update_time(loop);
        auto run = [](uv_timer_t *handle) { fired(*static_cast<Timer *>(handle->data)); };
        CHECK(uv_timer_start(&timer.handle, run, (delay + millisecond - 1) / millisecond, 0) == 0);
    }

    bool cancel(Timer &timer) { return uv_timer_stop(&timer.handle) == 0 && !timer.has_fired; }
    void poll() { uv_run(loop, UV_RUN_NOWAIT); }
    void wait() { uv_run(loop, UV_RUN_ONCE); }
};

int main(int argc, char **argv) { return run<Libuv>(argc, argv); }
