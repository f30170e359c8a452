//! Sets `cfg(loom)` for this package alone, so the rest of a workspace build keeps real atomics.

fn main() {
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rerun-if-changed=build.rs");
}
