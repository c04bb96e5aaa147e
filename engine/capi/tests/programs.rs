//! Compiles the tests in `c/` against the shared library, with the C compiler that Rust links with.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libshardwheel_capi.so")
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{errors}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

fn passes(name: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("c-{name}"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    symlink(library(), folder.join("libshardwheel.so.0")).unwrap();
    let program = folder.join(name);
    output_of(
        Command::new("cc")
            .args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-pthread", "-Iinclude", "-o"])
            .arg(&program)
            .arg(format!("tests/c/{name}.c"))
            .arg(library()),
    );
    output_of(Command::new(program).env("LD_LIBRARY_PATH", folder));
}

#[test]
fn timers() {
    passes("timers");
}

#[test]
fn waiting() {
    passes("waiting");
}

#[test]
fn loops() {
    passes("loops");
}

#[test]
fn shutdown() {
    passes("shutdown");
}

#[test]
fn misuse() {
    passes("misuse");
}

#[test]
fn the_library_exports_the_functions_of_the_header_and_nothing_else() {
    let symbols = output_of(Command::new("nm").args(["-D", "--defined-only"]).arg(library()));
    let mut exported: Vec<_> = symbols.lines().filter_map(|line| line.rsplit(' ').next()).collect();
    let declarations =
        include_str!("../include/shardwheel.h").lines().filter(|line| !line.contains("//"));
    let names = declarations.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let mut declared: Vec<_> = names.filter(|name| name.starts_with("shardwheel_")).collect();
    exported.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exported, declared);
}
