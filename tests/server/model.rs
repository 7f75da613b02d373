//! Seeded random operations, with restarts, against a plain set for each revision.

use std::collections::BTreeSet;

use factmem::api::*;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tokio_stream::StreamExt;

use crate::harness::*;

const ENTITIES: [&str; 6] = ["Tarn", "Oskeld", "Umber", "Velmora", "Ines", "Mei"];
/// The first is single-valued, and the last literal.
const RELATIONS: [&str; 3] = ["capital", "borders", "code"];

type Triple = [&'static str; 3];
type State = BTreeSet<Triple>;

fn declarations() -> Vec<Record> {
    let declared = |(number, &name): (usize, &&str)| Relation {
        name: name.into(),
        single_valued: Some(number == 0),
        literal: Some(number == 2),
        ..Default::default()
    };
    RELATIONS.iter().enumerate().map(declared).map(Record::from).collect()
}

fn lines(state: &State) -> Vec<String> {
    state.iter().map(|fact| fact.join("|")).collect()
}

fn insert(state: &mut State, fact: Triple) {
    state.retain(|old| fact[1] != RELATIONS[0] || old[..2] != fact[..2]);
    state.insert(fact);
}

fn remove_entity(state: &mut State, entity: &str) {
    state.retain(|&[subject, relation, object]| subject != entity && (object != entity || relation == RELATIONS[2]));
}

fn random_fact(rng: &mut ChaCha8Rng) -> Triple {
    [&ENTITIES[..], &RELATIONS, &ENTITIES].map(|names| *names.choose(rng).unwrap())
}

/// Applies it to the state too.
fn random_operations(state: &mut State, rng: &mut ChaCha8Rng) -> Vec<Operation> {
    let fact @ [subject, relation, object] = random_fact(rng);
    match rng.random_range(0..10) {
        0 => {
            remove_entity(state, subject);
            vec![delete_entity(subject)]
        }
        1 => {
            state.retain(|old| old[1..] != fact[1..]);
            vec![
                operation::Kind::DeleteFacts(FactFilter {
                    subject: None,
                    relation: Some(relation.into()),
                    object: Some(object.into()),
                })
                .into(),
            ]
        }
        2 | 3 => {
            state.retain(|old| old[..2] != fact[..2]);
            state.insert(fact);
            let described = Entity { description: format!("near {object}"), ..entity(subject, subject) };
            vec![Operation::put(described), Operation::replace(subject, relation, [object])]
        }
        _ => {
            insert(state, fact);
            vec![put(subject, relation, object)]
        }
    }
}

#[tokio::test]
async fn the_memory_agrees_with_a_plain_set() {
    let mut server = Server::start().await;
    for seed in 0..4 {
        let (rng, namespace) = (&mut ChaCha8Rng::seed_from_u64(seed), format!("seed {seed}"));
        server.within(&namespace).write(declarations().into_iter().map(Operation::put)).await.unwrap();
        let (mut states, mut oldest) = (vec![State::new(); 2], 1);
        for step in 0..250 {
            let (mut state, past) = (states.last().unwrap().clone(), rng.random_range(oldest..states.len()));
            match rng.random_range(0..100) {
                0 => server.restart().await,
                1..4 => {
                    server.run(&["compact", &past.to_string()]).unwrap();
                    oldest = past;
                }
                4..7 => {
                    let erased = *ENTITIES.choose(rng).unwrap();
                    if server.run(&["purge", erased]).is_ok() {
                        states.iter_mut().chain([&mut state]).for_each(|state| remove_entity(state, erased));
                    }
                }
                7..13 => {
                    server.run(&["rollback", &past.to_string()]).unwrap();
                    state = states[past].clone();
                }
                13..17 => {
                    state.retain(|_| rng.random_bool(0.6));
                    insert(&mut state, random_fact(rng));
                    let facts =
                        state.iter().map(|&[subject, relation, object]| Fact::new(subject, relation, object).into());
                    server
                        .import(ImportRequest {
                            records: facts.chain(declarations()).collect(),
                            replace_all: true,
                            ..Default::default()
                        })
                        .await
                        .unwrap();
                }
                17..22 => {
                    let doomed = random_operations(&mut state.clone(), rng);
                    server
                        .write(doomed.into_iter().chain([Operation::replace("Nobody", "capital", ["Tarn"])]))
                        .await
                        .unwrap_err();
                }
                _ => {
                    let operations: Vec<_> =
                        (0..rng.random_range(1..4)).flat_map(|_| random_operations(&mut state, rng)).collect();
                    server.write(operations).await.unwrap();
                }
            }
            assert_eq!(server.facts().await, lines(&state), "seed {seed}, step {step}");
            states.resize(server.revision().await as usize + 1, state);
            assert_eq!(
                server.facts_at(Some(past as u64)).await.unwrap(),
                lines(&states[past]),
                "seed {seed}, step {step}, revision {past}"
            );
        }

        // A copy that follows the watch passes through every revision.
        let request = WatchRequest { namespace, after_revision: Some(oldest as u64) };
        let mut events = server.client.memory.watch(request).await.unwrap().into_inner();
        let mut copy = BTreeSet::from_iter(lines(&states[oldest]));
        for state in &states[oldest + 1..] {
            let WatchResponse { added, removed, .. } = events.next().await.unwrap().unwrap();
            let facts = |records: Vec<Record>| {
                records.into_iter().filter_map(|record| {
                    if let record::Kind::Fact(fact) = record.kind? { Some(line(&fact)) } else { None }
                })
            };
            facts(removed).for_each(|fact| assert!(copy.remove(&fact)));
            copy.extend(facts(added));
            assert_eq!(Vec::from_iter(copy.clone()), lines(state), "seed {seed}");
        }
    }
}
