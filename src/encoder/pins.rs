//! The exact files of the default models, on which the shipped heads were trained.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use sha2::{Digest, Sha256};

/// What a checkpoint is made of.
pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// Each model's name, its commit, and the SHA-256 of each of its [`FILES`].
const PINS: [(&str, &str, [&str; 3]); 4] = [
    (
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        [
            "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        ],
    ),
    (
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        [
            "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
            "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
            "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        ],
    ),
    (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        [
            "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
            "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
            "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
        ],
    ),
    (
        "google-bert/bert-base-uncased",
        "86b5e0934494bd15c9632b12f734a8a67f723594",
        [
            "7160e1553ad2ca51d8c1cb066be533db31826e12d173824c1bb0cb1a4f187d20",
            "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
            "68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
        ],
    ),
];

#[derive(Clone, Copy)]
pub struct Pin {
    pub commit: &'static str,
    sha256: &'static str,
}

impl Pin {
    pub fn of(model: &str, file: &str) -> Option<Self> {
        let (_, commit, checksums) = PINS.iter().find(|(name, ..)| *name == model)?;
        Some(Self { commit, sha256: checksums[FILES.iter().position(|&name| name == file)?] })
    }

    pub async fn fits(self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let hashing = tokio::task::spawn_blocking(move || {
            let mut hash = Sha256::new();
            while let bytes @ [_, ..] = file.fill_buf()? {
                let count = bytes.len();
                hash.update(bytes);
                file.consume(count);
            }
            Ok(hex::encode(hash.finalize()) == self.sha256)
        });
        hashing.await?
    }
}
