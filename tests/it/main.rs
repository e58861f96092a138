//! Tests of the built command and the public library, in one binary so that it links once.

mod browser;
mod check;
mod editor;
mod report;
mod selector;
