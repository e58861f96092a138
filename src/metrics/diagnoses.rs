//! The one list of problems, from which the public [`DiagnosisKind`] and the modules of `problems`
//! are generated.

/// Calls the macro `$generate` with every problem, in the order of a report: causes before their
/// effects. A row has the problem's file in `src/problems`, its type there, and its discriminant in
/// [`DiagnosisKind`], which is public and so never changes.
macro_rules! with_diagnoses {
    ($generate:ident) => {
        $generate! {
            thread_limit::ThreadLimit = 9,
            deadlock::Deadlock = 22,
            window_blocked::WindowBlocked = 0,
            zombies::Zombies = 1,
            broker_restart::BrokerRestart = 21,
            resource_limit::ResourceLimit = 20,
            consumer_offline::ConsumerOffline = 12,
            redelivery::Redelivery = 8,
            consumer_slowed::ConsumerSlowed = 10,
            round_trips::RoundTrips = 13,
            priority_inversion::PriorityInversion = 14,
            consumer_overloaded::ConsumerOverloaded = 2,
            consumer_busy::ConsumerBusy = 15,
            batch_wait::BatchWait = 11,
            prefetch_hogging::PrefetchHogging = 3,
            broker_saturated::BrokerSaturated = 4,
            producer_blocked::ProducerBlocked = 5,
            producer_delay::ProducerDelay = 16,
            transit_time::TransitTime = 17,
            service_time::ServiceTime = 18,
            reply_timeouts::ReplyTimeouts = 7,
            message_loss::MessageLoss = 6,
            repeated_sends::RepeatedSends = 23,
            design_limit::DesignLimit = 19,
        }
    };
}
pub(crate) use with_diagnoses;

macro_rules! kinds {
    ($($file:ident::$kind:ident = $number:literal,)*) => {
        /// What a diagnosis is about. `docs/diagnoses.md` says when each is reported.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the manual describes each")]
        pub enum DiagnosisKind {
            $($kind = $number,)*
        }

        #[test]
        fn the_manual_has_a_row_for_every_diagnosis() {
            let manual = include_str!("../../docs/diagnoses.md");
            for kind in [$(DiagnosisKind::$kind,)*] {
                let row = format!("\n| `{}` |", serde_json::json!(kind).as_str().unwrap());
                assert!(manual.contains(&row), "docs/diagnoses.md has no row for {kind:?}");
            }
        }
    };
}
with_diagnoses!(kinds);
