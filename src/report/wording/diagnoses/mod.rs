//! The title, summary and remedies of each diagnosis.

mod broker;
mod consumers;
mod describe;
mod losses;
mod overload;
mod queues;

use self::describe::{Describe, Keys};
use crate::broker::QueueModel;
use crate::format;
use crate::metrics::diagnoses::with_diagnoses;
use crate::metrics::{Diagnosis, DiagnosisKind};
use crate::study::diagnose::{self, Diagnosed, Problem};

macro_rules! wording {
    ($($kind:ident = $number:literal,)*) => {
        pub(in crate::report) fn title(kind: DiagnosisKind) -> &'static str {
            match kind {
                $(DiagnosisKind::$kind => diagnose::$kind::TITLE,)*
            }
        }

        fn describe(problem: &Problem, keys: Keys) -> (DiagnosisKind, describe::Description) {
            match problem {
                $(Problem::$kind(it) => (DiagnosisKind::$kind, it.describe(keys)),)*
            }
        }
    };
}
with_diagnoses!(wording);

/// Remedies give `broker`'s own name for each setting.
pub(in crate::report) fn diagnosis(
    found: &Diagnosed,
    broker: &'static dyn QueueModel,
) -> Diagnosis {
    let (kind, description) = describe(&found.problem, Keys(broker));
    let describe::Description { mut summary, remedies, destination, consumer, figures } =
        description;
    if let Some(total) = found.total_alike {
        let total = format::count(total as f64);
        summary += &format!(" There are {total} like this, of which the earliest are listed.");
    }
    Diagnosis {
        kind,
        since_ms: found.since.since_start().as_millis_f64(),
        summary,
        remedies,
        destination,
        consumer,
        figures: figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
    }
}
