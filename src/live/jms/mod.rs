//! The driver's client for a broker's own protocol: its JMS client, in a JVM.
//!
//! The Java in `java/` carries out commands and reports events, over the JVM's standard input and
//! output. Every decision is made here, and the real client supplies a session's rules.

mod address;
mod cleanup;
mod client;
mod consumer;
mod jvm;
mod limits;
mod message;
mod outages;
mod protocol;
mod reports;
mod warm_up;
mod workers;

pub(super) use client::Client;
pub(super) use jvm::{Java, Jvm};
pub(super) use message::check_selectors;
pub(super) use warm_up::{WARM_UP_MESSAGES, warm_up};
