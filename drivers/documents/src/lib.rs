//! What the readers in `longshore-formats` and `longshore-objects` share: documents with line numbers,
//! diagnostics, and the workload that they fill in. Programs use what `longshore-formats` exports of
//! it. The rest may change at any time.
//!
//! Imports run one way: `timeline` and `values`, then `tree`, then `source` and `scalar`.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "it is no API")]

pub mod diagnostic;
pub mod limits;
pub mod report;
pub mod scalar;
pub mod source;
pub mod timeline;
pub mod tree;
pub mod values;
pub mod workload;
