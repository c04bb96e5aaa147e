//! Gives the shared library the name under which it is installed.

fn main() {
    // The number rises with each break of the ABI. The Makefile has it too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libshardwheel.so.0");
    // The global engine's threads and the destructors of thread-locals outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
