//! A server process of a test's own, and short ways to call it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::LazyLock,
    thread,
};

use factmem::api::*;
use itertools::Itertools;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::Status;

pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample.csv");

pub fn factmem() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_factmem"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("FACTMEM_")) {
        command.env_remove(name);
    }
    command
}

/// What a command printed if it succeeded, else what it complained of.
pub fn outcome(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

pub fn put(subject: &str, relation: &str, object: &str) -> Operation {
    Operation::put(Fact::new(subject, relation, object))
}

pub fn entity(id: &str, name: &str) -> Entity {
    Entity { id: id.into(), name: name.into(), ..Default::default() }
}

pub fn document(id: &str, title: &str, text: &str) -> Document {
    Document { id: id.into(), title: title.into(), text: text.into(), ..Default::default() }
}

pub fn with_metadata(document: Document, pairs: &[(&str, &str)]) -> Document {
    Document { metadata: pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect(), ..document }
}

pub fn delete_document(id: &str) -> Operation {
    operation::Kind::DeleteDocument(id.into()).into()
}

pub fn single_valued(name: &str) -> Operation {
    Operation::put(Relation { name: name.into(), single_valued: Some(true), ..Default::default() })
}

pub fn delete_entity(reference: &str) -> Operation {
    operation::Kind::DeleteEntity(reference.into()).into()
}

pub fn line(fact: &Fact) -> String {
    format!("{}|{}|{}", fact.subject, fact.relation, fact.object)
}

pub struct Process(pub Child);

impl Process {
    /// The running server and its address, or what it said before it gave up.
    pub fn serve(data: &Path, flags: &[String]) -> Result<(Self, String), String> {
        let device = if flags.iter().any(|flag| flag == "--device") { &[][..] } else { &["--device", "cpu"] };
        let mut command = factmem();
        command.args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(data).args(flags).args(device);
        let mut process = Self(command.stderr(Stdio::piped()).spawn().unwrap());
        let (mut log, mut said) = (BufReader::new(process.0.stderr.take().unwrap()).lines(), String::new());
        while let Some(Ok(line)) = log.next() {
            if let Some((_, address)) = line.split_once("listening on ") {
                thread::spawn(move || log.map_while(Result::ok).for_each(|line| eprintln!("server: {line}")));
                return Ok((process, address.into()));
            }
            said += &line;
        }
        Err(said)
    }

    fn kill(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A test blocks its own runtime while a command runs, and the server drops a connection that answers no ping.
async fn connect(address: &str) -> Client {
    static CONNECTIONS: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    let address = address.to_owned();
    CONNECTIONS.spawn(async move { Client::connect(&address).await.unwrap() }).await.unwrap()
}

pub struct Server {
    pub process: Process,
    pub address: String,
    pub client: Client,
    /// The one that the calls below use.
    pub namespace: String,
    flags: Vec<String>,
    folder: TempDir,
}

impl Server {
    pub async fn start() -> Self {
        Self::with(&[]).await.unwrap()
    }

    pub async fn with_sample() -> Self {
        let server = Self::start().await;
        server.run(&["import", SAMPLE]).unwrap();
        server
    }

    pub async fn with(flags: &[&str]) -> Result<Self, String> {
        let (folder, flags) = (TempDir::new().unwrap(), flags.iter().map(|flag| flag.to_string()).collect_vec());
        let (process, address) = Process::serve(&folder.path().join("data"), &flags)?;
        Ok(Self { client: connect(&address).await, process, address, namespace: "default".into(), flags, folder })
    }

    /// Kills it, so that only what reached the store survives.
    pub async fn restart(&mut self) {
        self.process.kill();
        (self.process, self.address) = Process::serve(&self.path("data"), &self.flags).unwrap();
        self.client = connect(&self.address).await;
    }

    pub fn within(&mut self, namespace: &str) -> &mut Self {
        self.namespace = namespace.into();
        self
    }

    /// In the folder where commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String, String> {
        self.pipe(arguments, b"")
    }

    pub fn pipe(&self, arguments: &[&str], input: &[u8]) -> Result<String, String> {
        let mut command = factmem();
        command
            .current_dir(&self.folder)
            .args(arguments)
            .env("FACTMEM_SERVER", &self.address)
            .env("FACTMEM_NAMESPACE", &self.namespace);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        outcome(child.wait_with_output().unwrap())
    }

    pub fn import_file(&self, name: &str, contents: impl AsRef<[u8]>, flags: &[&str]) -> Result<String, String> {
        fs::write(self.path(name), contents).unwrap();
        self.run(&[&["import", name], flags].concat())
    }

    pub async fn import(&mut self, request: ImportRequest) -> Result<ImportResponse, Status> {
        let request = ImportRequest { namespace: self.namespace.clone(), ..request };
        Ok(self.client.memory.import(tokio_stream::once(request)).await?.into_inner())
    }

    pub async fn write(&mut self, operations: impl IntoIterator<Item = Operation>) -> Result<WriteResponse, Status> {
        let request = WriteRequest {
            namespace: self.namespace.clone(),
            operations: operations.into_iter().collect(),
            expected_revision: None,
        };
        Ok(self.client.memory.write(request).await?.into_inner())
    }

    pub async fn revision(&mut self) -> u64 {
        self.write([]).await.unwrap().revision
    }

    pub async fn asking(&mut self, request: AskRequest) -> Result<AskResponse, Status> {
        Ok(self.client.query.ask(AskRequest { namespace: self.namespace.clone(), ..request }).await?.into_inner())
    }

    /// The names of the answers, sorted.
    pub async fn ask(&mut self, question: &str) -> Vec<String> {
        let reply = self.asking(AskRequest { question: question.into(), ..Default::default() }).await.unwrap();
        reply.answers.into_iter().map(|answer| answer.entity.unwrap().name).sorted().collect()
    }

    /// Sorted, as `subject|relation|object`.
    pub async fn facts(&mut self) -> Vec<String> {
        self.facts_at(None).await.unwrap()
    }

    pub async fn facts_at(&mut self, at_revision: Option<u64>) -> Result<Vec<String>, Status> {
        let (request, mut lines) =
            (ListFactsRequest { namespace: self.namespace.clone(), at_revision, ..Default::default() }, Vec::new());
        let keep = |page: ListFactsResponse| {
            lines.extend(page.facts.iter().map(line));
            Ok::<_, Status>(())
        };
        self.client.each_page(request, keep).await?;
        Ok(lines.into_iter().sorted().collect())
    }

    pub async fn documents_at(&mut self, at_revision: Option<u64>) -> Vec<Document> {
        let mut request =
            ListDocumentsRequest { namespace: self.namespace.clone(), at_revision, page_size: 2, ..Default::default() };
        let mut documents = Vec::new();
        loop {
            let page = self.client.memory.list_documents(request.clone()).await.unwrap().into_inner();
            documents.extend(page.documents);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return documents;
            }
        }
    }

    pub async fn documents(&mut self) -> Vec<Document> {
        self.documents_at(None).await
    }

    pub async fn search(&mut self, query: &str) -> Vec<DocumentMatch> {
        let request = SearchRequest { namespace: self.namespace.clone(), query: query.into(), ..Default::default() };
        self.client.query.search(request).await.unwrap().into_inner().matches
    }

    /// Whether any file of the data folder holds this text.
    pub fn has_on_disk(&self, text: &str) -> bool {
        let files = walkdir::WalkDir::new(self.path("data")).into_iter().flatten();
        files
            .filter_map(|file| fs::read(file.path()).ok())
            .any(|bytes| bytes.windows(text.len()).any(|part| part == text.as_bytes()))
    }

    /// The whole present state, as sorted native lines.
    pub fn export(&self) -> Vec<String> {
        self.run(&["export"]).unwrap().lines().map(String::from).sorted().collect()
    }

    /// All that the present-day read calls say about an entity and a question, as one text.
    pub async fn everything_about(&mut self, subject: &str, question: &str) -> String {
        let search = SearchHeadPairsRequest {
            namespace: self.namespace.clone(),
            query: question.into(),
            limit: 100,
            exhaustive: false,
        };
        let head_pairs = self.client.query.search_head_pairs(search).await.unwrap().into_inner();
        let commands =
            [&["ask", "--always-answer", question][..], &["facts"], &["facts", subject], &["entity", subject]];
        format!("{head_pairs:?} {:?}", commands.map(|command| self.run(command)))
    }
}
