//! Compiles the protos into message types, gRPC stubs and their JSON mapping, with no `protoc`, and
//! lists the console's files.

use std::{env, error::Error, fs, path::Path};

use prost::Message;

const CLUSTER: &str = "src/store/cluster";
const CONSOLE: &str = "src/server/console";

fn main() -> Result<(), Box<dyn Error>> {
    let out = env::var("OUT_DIR")?;
    compile_api(out.as_ref())?;
    compile_etcd()?;
    list_console(out.as_ref())
}

fn compile_api(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let services = ["factmem/v1/memory.proto", "factmem/v1/query.proto"];
    let descriptors = protox::compile(services, ["proto"])?;
    let encoded = descriptors.encode_to_vec();
    fs::write(out.join("descriptors.bin"), &encoded)?;
    tonic_prost_build::configure().btree_map(".").codec_path("crate::api::codec::Codec").compile_fds(descriptors)?;
    pbjson_build::Builder::new().register_descriptors(&encoded)?.btree_map(["."]).build(&[".factmem"])?;
    Ok(())
}

fn compile_etcd() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CLUSTER}/etcd.proto");
    Ok(tonic_prost_build::configure()
        .build_server(false)
        .build_transport(false)
        .compile_fds(protox::compile(["etcd.proto"], [CLUSTER])?)?)
}

fn list_console(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CONSOLE}");
    let mut files = Vec::new();
    for file in fs::read_dir(CONSOLE)? {
        let file = file?;
        // An editor or a file manager may leave hidden ones.
        if let Some(name) = file.file_name().to_str().filter(|name| !name.starts_with('.')) {
            files.push((name.to_owned(), fs::read_to_string(file.path())?));
        }
    }
    files.sort();
    Ok(fs::write(out.join("console.rs"), format!("&{files:?}"))?)
}
