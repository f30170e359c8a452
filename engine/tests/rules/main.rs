//! Each placement rule by itself, and how rules meet gangs, reservations and preemption.

mod gangs;
mod neighbours;
mod volumes;
mod waiting;
mod yard;
