// A driver's descriptor in a libuv loop. Unlike libuv's own timers, these can be set from any thread.

#include <shardwheel.h>

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static shardwheel_driver *driver;
static uv_poll_t poller;
static int ticks;

static void check(int result) {
    if (result >= 0) return;
    fprintf(stderr, "%s\n", shardwheel_last_error_message());
    exit(1);
}

static void on_readable(uv_poll_t *handle, int status, int events) {
    (void)handle, (void)status, (void)events;
    shardwheel_driver_turn(driver);
}

// It runs on the loop's thread, and so may use libuv.
static void tick(void *data) {
    (void)data;
    printf("tick %d\n", ++ticks);
    if (ticks < 3) return;
    shardwheel_cancel_current();
    uv_close((uv_handle_t *)&poller, NULL);
}

static void on_another_thread(void *data) {
    const uint64_t period_ns = 250 * 1000;
    check(shardwheel_schedule_at_fixed_rate(shardwheel_driver_scheduler(driver), period_ns, period_ns, tick, NULL,
                                            data, NULL));
}

int main(void) {
    check(shardwheel_driver_new(&driver));
    uv_loop_t *loop = uv_default_loop();
    uv_thread_t thread;
    int error = uv_poll_init(loop, &poller, shardwheel_driver_fd(driver));
    if (!error) error = uv_poll_start(&poller, UV_READABLE, on_readable);
    if (!error) error = uv_thread_create(&thread, on_another_thread, NULL);
    if (error) {
        fprintf(stderr, "%s\n", uv_strerror(error));
        return 1;
    }
    uv_run(loop, UV_RUN_DEFAULT);
    uv_thread_join(&thread);
    shardwheel_driver_free(driver);
    return uv_loop_close(loop);
}
