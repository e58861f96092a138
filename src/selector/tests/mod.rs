//! Tests that cross the stages of the language. The recorded cases are run by the command's tests.

mod answers;
mod errors;
mod generate;
mod properties;

use super::Dialect;

const DIALECTS: [Dialect; 2] = [Dialect::Jms, Dialect::ActiveMq];
