//! A real engine and a real server on loopback, used as a client would.

mod api;
mod events;
mod explain;
mod guards;
mod metrics;
mod questions;
mod reference;
mod replicas;
mod sample;
mod support;
mod view;
mod yunikorn;
