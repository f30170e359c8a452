//! The results of a simulation for people: the words and rounded numbers that the terminal and the
//! HTML [`page()`] share, and that page.
//!
//! It serves the `longshore` command, and may change with any release.

#![forbid(unsafe_code)]

// Each module imports only from those listed before it.
pub mod units;

mod run;

pub mod figures;
pub mod rows;

mod sentences;

mod page;

pub use page::page;
pub use run::Run;
pub use sentences::Sentences;
