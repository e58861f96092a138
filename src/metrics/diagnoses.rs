//! The list of diagnoses. The public enum, `study`'s detection and `report`'s wording are all
//! generated from it.

/// Calls the macro `$generate` with every diagnosis, in the order of a report: causes before their
/// effects. The number is the variant's discriminant, which is public and so never changes.
macro_rules! with_diagnoses {
    ($generate:ident) => {
        $generate! {
            ThreadLimit = 9,
            WindowBlocked = 0,
            Zombies = 1,
            ConsumerOffline = 12,
            Redelivery = 8,
            ConsumerSlowed = 10,
            RoundTrips = 13,
            PriorityInversion = 14,
            ConsumerOverloaded = 2,
            ConsumerBusy = 15,
            BatchWait = 11,
            PrefetchHogging = 3,
            BrokerSaturated = 4,
            ProducerBlocked = 5,
            ProducerDelay = 16,
            TransitTime = 17,
            ServiceTime = 18,
            ReplyTimeouts = 7,
            MessageLoss = 6,
            DesignLimit = 19,
        }
    };
}
pub(crate) use with_diagnoses;

macro_rules! kinds {
    ($($kind:ident = $number:literal,)*) => {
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
