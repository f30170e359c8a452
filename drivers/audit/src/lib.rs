//! Checks an event stream against the promises of the engine.
