//! Behaviour, through the real binary with the real encoder. One test program, so that it links once.

mod answers;
mod bad_input;
mod catalog;
mod causes;
mod document_files;
mod documents;
mod downloads;
mod encoder;
mod exports;
mod formats;
mod fuzz;
mod harness;
mod history;
mod imports;
mod load;
mod matching;
mod model;
mod process;
mod rerank;
mod search;
mod sync;
mod tables;
mod tiny_models;
mod training;
mod verify;
mod writes;
