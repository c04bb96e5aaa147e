// An echo server on epoll, which closes each connection that has been idle for a while.
//
//     echo [PORT [IDLE_MILLISECONDS]]

#define _GNU_SOURCE
#include <shardwheel.h>

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

// It is the data of its idle timer, and so lives for as long as that timer does.
struct connection {
    int socket;
    shardwheel_timer *idle;
    // What has been read, and how much of that has been sent back.
    char buffer[4096];
    ssize_t filled, sent;
};

static int poller;
static uint64_t idle_ns;

static int check(int result, const char *what) {
    if (result >= 0) return result;
    perror(what);
    exit(1);
}

static int watch(int operation, int descriptor, uint32_t events, void *owner) {
    return epoll_ctl(poller, operation, descriptor, &(struct epoll_event){events, {.ptr = owner}});
}

static void on_idle(void *data) { printf("connection %d was idle\n", ((struct connection *)data)->socket); }

// The one place where a connection ends: after its timeout, after a cancel, or with the driver.
static void release(void *data) {
    struct connection *connection = data;
    shardwheel_timer_free(connection->idle);
    close(connection->socket);
    free(connection);
}

static void accept_one(int listener, const shardwheel_scheduler *timers) {
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (socket < 0) return;
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(socket);
        return;
    }
    connection->socket = socket;
    if (watch(EPOLL_CTL_ADD, socket, EPOLLIN, connection) < 0 ||
        shardwheel_schedule(timers, idle_ns, on_idle, release, connection, &connection->idle) < 0)
        release(connection);
}

// False when the connection is over.
static bool echo(struct connection *own) {
    bool was_blocked = own->sent < own->filled;
    if (!was_blocked) {
        ssize_t count = read(own->socket, own->buffer, sizeof own->buffer);
        if (count <= 0) return count < 0 && errno == EAGAIN;
        own->filled = count;
        own->sent = 0;
    }
    ssize_t count = send(own->socket, own->buffer + own->sent, own->filled - own->sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return false;
    if (count > 0) own->sent += count;
    shardwheel_timer_reset(own->idle, idle_ns);
    bool is_blocked = own->sent < own->filled;
    return is_blocked == was_blocked || watch(EPOLL_CTL_MOD, own->socket, is_blocked ? EPOLLOUT : EPOLLIN, own) == 0;
}

static long number(const char *text, long most) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end != text && *end == 0 && value >= 0 && value <= most) return value;
    fprintf(stderr, "'%s' is no number from 0 to %ld\nusage: echo [PORT [IDLE_MILLISECONDS]]\n", text, most);
    exit(2);
}

static int listen_on(uint16_t port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    int listener = check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), "setsockopt");
    check(bind(listener, (struct sockaddr *)&address, size), "bind");
    check(listen(listener, SOMAXCONN), "listen");
    check(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    printf("listening on port %d\n", ntohs(address.sin_port));
    return listener;
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    idle_ns = UINT64_C(1000000) * number(argc > 2 ? argv[2] : "10000", 86400000);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int stop = check(signalfd(-1, &signals, 0), "signalfd");
    int listener = listen_on(number(argc > 1 ? argv[1] : "7007", 65535));

    shardwheel_driver *driver;
    if (shardwheel_driver_new(&driver) < 0) {
        fprintf(stderr, "%s\n", shardwheel_last_error_message());
        return 1;
    }
    poller = check(epoll_create1(0), "epoll_create1");
    check(watch(EPOLL_CTL_ADD, listener, EPOLLIN, &listener), "epoll_ctl");
    check(watch(EPOLL_CTL_ADD, stop, EPOLLIN, &stop), "epoll_ctl");
    check(watch(EPOLL_CTL_ADD, shardwheel_driver_fd(driver), EPOLLIN, driver), "epoll_ctl");

    for (bool goes_on = true; goes_on;) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, -1);
        if (count < 0 && errno != EINTR) check(count, "epoll_wait");
        bool needs_turn = false;
        for (int n = 0; n < count; n++) {
            void *owner = events[n].data.ptr;
            if (owner == driver) needs_turn = true;
            else if (owner == &stop) goes_on = false;
            else if (owner == &listener) accept_one(listener, shardwheel_driver_scheduler(driver));
            else if (!echo(owner)) shardwheel_timer_cancel(((struct connection *)owner)->idle);
        }
        // Last, so that data beats a timeout, and no event above is for a connection that has been freed.
        if (needs_turn) shardwheel_driver_turn(driver);
    }
    shardwheel_driver_free(driver);
}
