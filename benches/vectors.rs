//! Times the vector index on one thread: `cargo bench --bench vectors -- WIDTH VECTORS QUERIES`.
//!
//! Both files hold little-endian f32. `run.py vectors` writes them, and reads the JSON lines that this prints.

use std::{env, error::Error, fs, time::Instant};

use factmem::index::{Graph, Reach, Vector, VectorIndex};
use itertools::Itertools;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = env::args().skip(1).filter(|argument| argument != "--bench").collect_tuple();
    let (width, vectors, queries) = arguments.ok_or("give a width, a file of vectors and a file of queries")?;
    let read = |file| -> Result<Vec<Vec<f32>>, Box<dyn Error>> {
        let values = fs::read(file)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect_vec();
        Ok(values.chunks_exact(width.parse()?).map(Vec::from).collect())
    };
    let (mut index, queries) = (VectorIndex::default(), read(queries)?);
    (0_u32..).zip(read(vectors)?).for_each(|(position, values)| index.push(position, Vector::new(&values)));
    while index.seal_next(|vectors, _| Graph::build(vectors, || true)) {}
    for breadth in (16..=256).step_by(8) {
        let start = Instant::now();
        let search = |query: &Vec<f32>| index.search(&Vector::new(query), 10, Reach::Breadth(breadth), |_, _| true);
        let nearest = queries.iter().map(search).collect_vec();
        let per_second = queries.len() as f64 / start.elapsed().as_secs_f64();
        println!("{}", serde_json::json!({ "breadth": breadth, "per_second": per_second, "nearest": nearest }));
    }
    Ok(())
}
