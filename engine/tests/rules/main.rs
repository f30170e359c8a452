//! Each task rule by itself, and how rules meet gangs, reservations and preemption.

mod devices;
mod gangs;
mod hooks;
mod neighbours;
mod preferences;
mod topology;
mod volumes;
mod waiting;
mod yard;
