//! Each test gives text to the public API and checks the values, or the message, that come back.

mod captures;
mod kubernetes;
mod limits;
mod mishaps;
mod public_data;
mod queues;
mod scalars;
mod scenarios;
mod sources;
mod support;
mod tables;
mod traces;
mod watched;
mod wrappers;
mod yarn;
