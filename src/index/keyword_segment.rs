//! A tantivy index over a fixed run of texts, in RAM.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tantivy::{
    Directory, DocSet, Index, IndexSettings, InvertedIndexReader, SegmentReader, TERMINATED, TantivyDocument,
    TantivyError, Term,
    directory::RamDirectory,
    fieldnorm::FieldNormReader,
    postings::Postings,
    schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::text::terms;

/// The only field.
const TERMS: Field = Field::from_field_id(0);
/// It sizes the writer's first table, which grows as needed.
const WRITER_BYTES: usize = 1 << 20;

pub(super) struct KeywordSegment {
    index: Index,
    directory: RamDirectory,
    postings: std::sync::Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
}

/// A segment as it is saved: tantivy's files, by name.
#[derive(Serialize, Deserialize)]
pub struct SegmentFiles(Vec<(PathBuf, ByteBuf)>);

impl KeywordSegment {
    pub fn build(texts: impl Iterator<Item = String>) -> tantivy::Result<Self> {
        let indexing =
            TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        let directory = RamDirectory::create();
        let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let mut writer = Index::builder()
            .schema(schema.build())
            .settings(settings)
            .single_segment_index_writer(directory.clone(), WRITER_BYTES)?;
        for text in texts {
            let mut document = TantivyDocument::new();
            document.add_text(TERMS, terms(&text).join(" "));
            writer.add_document(document)?;
        }
        Self::open(writer.finalize()?, directory)
    }

    pub fn load(SegmentFiles(files): SegmentFiles) -> tantivy::Result<Self> {
        let directory = RamDirectory::create();
        files.iter().try_for_each(|(name, bytes)| directory.atomic_write(name, bytes))?;
        Self::open(Index::open(directory.clone())?, directory)
    }

    pub fn files(&self) -> SegmentFiles {
        let names = self.index.directory().list_managed_files().into_iter();
        SegmentFiles(
            names.filter_map(|name| Some((name.clone(), self.directory.atomic_read(&name).ok()?.into()))).collect(),
        )
    }

    /// Each text that holds a term, by its position, with how often it does.
    pub fn holding(&self, term: &str) -> tantivy::Result<impl Iterator<Item = (u32, u32)> + use<>> {
        let mut postings =
            self.postings.read_postings(&Term::from_field_text(TERMS, term), IndexRecordOption::WithFreqs)?;
        Ok(std::iter::from_fn(move || {
            let postings = postings.as_mut().filter(|postings| postings.doc() != TERMINATED)?;
            let found = (postings.doc(), postings.term_freq());
            postings.advance();
            Some(found)
        }))
    }

    /// Each text's length, in tantivy's one-byte code.
    pub fn lengths(&self) -> impl Iterator<Item = u8> {
        (0..self.lengths.num_docs()).map(|position| self.lengths.fieldnorm_id(position))
    }

    fn open(index: Index, directory: RamDirectory) -> tantivy::Result<Self> {
        let segment = index.searchable_segments()?.pop();
        let reader = SegmentReader::open(&segment.ok_or(TantivyError::InternalError("no segment".into()))?)?;
        Ok(Self {
            postings: reader.inverted_index(TERMS)?,
            lengths: reader.get_fieldnorms_reader(TERMS)?,
            index,
            directory,
        })
    }
}
