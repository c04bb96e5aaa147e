//! The engine's drivers, apart from what connects them to a thread, to the kernel or to tokio.

mount! {
    alarms = "../../engine/src/driver/alarms.rs",
    announcement = "../../engine/src/driver/announcement.rs",
    pacer = "../../engine/src/driver/pacer.rs",
    reactor = "../../engine/src/driver/reactor/mod.rs",
    reminders = "../../engine/src/driver/reminders.rs",
}
