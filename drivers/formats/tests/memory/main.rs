//! A dump loads in memory that follows what is kept of it. The allocator counts the whole process,
//! so this is a binary of its own with one test.
//!
//! `LONGSHORE_PODS` sets the size, `--nocapture` shows the figures, and `LONGSHORE_DUMPS` names a
//! directory in which to leave the files.

mod dump;

use std::alloc::System;
use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use cap::Cap;
use dump::Style;
use longshore_formats::{Options, Source, load};

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// For buffers and the item that is being read.
const FIXED_BYTES: usize = 512 << 10;
/// A pod takes about twice this in the smallest of the files.
const BYTES_PER_POD: usize = 4 << 10;

#[test]
fn a_dump_takes_memory_for_what_is_kept_of_each_pod() {
    let pods = std::env::var("LONGSHORE_PODS").map_or(300, |pods| pods.parse().unwrap());
    let scratch = tempfile::tempdir().unwrap();
    let directory =
        std::env::var_os("LONGSHORE_DUMPS").map_or(scratch.path().into(), PathBuf::from);
    for style in [Style::Json, Style::Yaml, Style::Kyaml] {
        let path = directory.join(format!("dump.{style:?}").to_lowercase());
        let objects = dump::write(&File::create(&path).unwrap(), style, pods).unwrap();
        let (before, started) = (HEAP.allocated(), Instant::now());
        let loaded = load(Source::open(&path).unwrap(), Options::default()).unwrap();
        // The peak is that of all styles so far.
        let (kept, peak) = (HEAP.allocated() - before, HEAP.max_allocated() - before);
        let [size, kept_mb, peak_mb] =
            [path.metadata().unwrap().len() as usize, kept, peak].map(|bytes| bytes as f64 / 1e6);
        println!(
            "{style:?}: {pods} pods in {size:.1} MB take {:.1?}, {peak_mb:.1} MB at the peak and \
             {kept_mb:.1} MB once loaded",
            started.elapsed()
        );
        assert_eq!((loaded.workload.steps.len(), loaded.warnings), (objects, Vec::new()));
        assert!(peak <= FIXED_BYTES + pods * BYTES_PER_POD, "{style:?}: {peak} bytes");
    }
}
