//! Tests of the built command and the public library, in one binary so that it links once.

mod advise;
mod answers;
mod artemis;
mod baseline;
mod brokers;
mod browser;
mod capacity;
mod cases;
mod check;
mod classic;
mod clients;
mod compatibility;
mod counts;
mod damaged;
mod diagnoses;
mod editor;
mod extremes;
mod growth;
mod inspect;
#[cfg(target_os = "linux")]
mod interruption;
mod laws;
mod live;
#[cfg(unix)]
mod manual;
mod mechanisms;
mod planted;
mod privacy;
mod profiles;
mod remedies;
mod report;
mod run;
mod selector;
mod serve;
#[cfg(target_os = "linux")]
mod snapshots;
mod support;
mod sweep;
mod systems;
mod tenants;
mod verdict;
mod waits;
