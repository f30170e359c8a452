//! A model is data: a setup, what each thread does to it, and the outcomes that must be reached.
//!
//! Whatever the model, every execution ends in the same [checks](checks).

mod act;
mod checks;
mod explore;
mod world;

pub use act::{Act, Limit};
pub use explore::Setup;
