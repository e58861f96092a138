//! Tests of the built command and the public library, in one binary so that it links once.

mod editor;
mod selector;
