//! A transformer as four GPU kernels. They store in `F`, and compute in f32.
//!
//! Rows are read four numbers at a time, and a `width` counts those fours.

use burn::cubecl::{self, prelude::*};

type Four<F> = Vector<F, Const<4>>;

/// The threads that share a row in [`normalise`].
pub const ROW_THREADS: usize = 32;
/// Of the square of threads in [`project`].
pub const TILE_SIDE: usize = 16;

/// Each output row is the sum of some rows of `table`. From `at` on, `plan` has where in itself each one's list starts, and where the last ends.
#[cube(launch)]
pub fn gather<F: Float, G: Float>(
    table: &[Four<F>],
    plan: &[u32],
    output: &mut [Four<G>],
    at: usize,
    width: usize,
    #[define(F, G)] _types: [ElemType; 2],
) {
    let (column, row) = (ABSOLUTE_POS_X as usize, ABSOLUTE_POS_Y as usize);
    if column < width {
        let mut sum = Four::<f32>::new(0.0);
        for item in plan[at + row]..plan[at + row + 1] {
            sum += Four::<f32>::cast_from(table[plan[item as usize] as usize * width + column]);
        }
        output[row * width + column] = Four::<G>::cast_from(sum);
    }
}

/// What [`project`] is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile {
    /// How many rows each thread computes four outputs of.
    pub rows: usize,
    /// How many fours of each input row are shared at a time. Times `rows`, it is a multiple of [`TILE_SIDE`].
    pub depth: usize,
    /// Whether the outputs go through GELU.
    pub activates: bool,
}

/// `output = input * weights + bias`. Each square of threads computes one tile, from pieces of both that it shares.
#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel's buffers")]
pub fn project<F: Float>(
    input: &[Four<F>],
    weights: &[Four<F>],
    bias: &[Four<f32>],
    output: &mut [Four<F>],
    rows: usize,
    input_width: usize,
    width: usize,
    #[comptime] tile: Tile,
    #[define(F)] _type: ElemType,
) {
    let (across, down, column) = (UNIT_POS_X as usize, UNIT_POS_Y as usize, ABSOLUTE_POS_X as usize);
    let first_row = CUBE_POS_Y as usize * comptime!(TILE_SIDE * tile.rows);
    let mut shared_input = Shared::<[Four<f32>]>::new_slice(comptime!(TILE_SIDE * tile.rows * tile.depth));
    let mut shared_weights = Shared::<[Four<f32>]>::new_slice(comptime!(4 * tile.depth * TILE_SIDE));
    let mut sums = Array::<Four<f32>>::new(tile.rows);
    #[unroll]
    for row in 0..tile.rows {
        sums[row] = bias[column];
    }
    for piece in 0..input_width / tile.depth {
        #[unroll]
        for share in 0..comptime!(tile.rows * tile.depth / TILE_SIDE) {
            let at = (share * TILE_SIDE + down) * TILE_SIDE + across;
            let row = min(first_row + at / tile.depth, rows - 1);
            shared_input[at] = Four::<f32>::cast_from(input[row * input_width + piece * tile.depth + at % tile.depth]);
        }
        #[unroll]
        for share in 0..comptime!(4 * tile.depth / TILE_SIDE) {
            let row = share * TILE_SIDE + down;
            shared_weights[row * TILE_SIDE + across] =
                Four::<f32>::cast_from(weights[(4 * piece * tile.depth + row) * width + column]);
        }
        sync_cube();
        #[unroll]
        for step in 0..tile.depth {
            let mut factors = Array::<Four<f32>>::new(4usize);
            #[unroll]
            for part in 0..4usize {
                factors[part] = shared_weights[(4 * step + part) * TILE_SIDE + across];
            }
            #[unroll]
            for row in 0..tile.rows {
                let values = shared_input[(row * TILE_SIDE + down) * tile.depth + step];
                #[unroll]
                for part in 0..4usize {
                    sums[row] = fma(Four::<f32>::new(values.extract(part)), factors[part], sums[row]);
                }
            }
        }
        sync_cube();
    }
    #[unroll]
    for own in 0..tile.rows {
        let row = first_row + own * TILE_SIDE + down;
        if tile.activates {
            sums[own] = gelu(sums[own]);
        }
        if row < rows {
            output[row * width + column] = Four::<F>::cast_from(sums[own]);
        }
    }
}

#[cube]
fn gelu(value: Four<f32>) -> Four<f32> {
    let half = Four::<f32>::new(0.5);
    value * (half + half * (value * Four::<f32>::new(core::f32::consts::FRAC_1_SQRT_2)).erf())
}

/// Adds `update` to `states`, and normalises each row. `terms` has the gains, then the shifts.
#[cube(launch)]
pub fn normalise<F: Float>(
    states: &mut [Four<F>],
    update: &[Four<F>],
    terms: &[Four<f32>],
    epsilon: f32,
    #[comptime] width: usize,
    #[define(F)] _type: ElemType,
) {
    let (thread, start) = (UNIT_POS_X as usize, CUBE_POS_Y as usize * width);
    let shares = comptime!(width.div_ceil(ROW_THREADS));
    let mut own = Array::<Four<f32>>::new(shares);
    let mut sum = 0.0f32;
    #[unroll]
    for share in 0..shares {
        let column = share * ROW_THREADS + thread;
        own[share] = Four::<f32>::new(0.0);
        if column < width {
            own[share] =
                Four::<f32>::cast_from(states[start + column]) + Four::<f32>::cast_from(update[start + column]);
        }
        sum += own[share].vector_sum();
    }
    let mean = total(sum) / comptime!(4.0 * width as f32);
    let mut squares = 0.0f32;
    #[unroll]
    for share in 0..shares {
        own[share] -= Four::<f32>::new(mean);
        if share * ROW_THREADS + thread < width {
            squares += (own[share] * own[share]).vector_sum();
        }
    }
    let spread = Four::<f32>::new((total(squares) / comptime!(4.0 * width as f32) + epsilon).sqrt());
    #[unroll]
    for share in 0..shares {
        let column = share * ROW_THREADS + thread;
        if column < width {
            states[start + column] = Four::<F>::cast_from(own[share] / spread * terms[column] + terms[width + column]);
        }
    }
}

/// The sum over a row's threads.
#[cube]
fn total(own: f32) -> f32 {
    let mut all = Shared::<[f32]>::new_slice(ROW_THREADS);
    let mut sum = 0.0f32;
    all[UNIT_POS_X as usize] = own;
    sync_cube();
    #[unroll]
    for thread in 0..ROW_THREADS {
        sum += all[thread];
    }
    sum
}

/// What [`attend`] is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Heads {
    pub count: usize,
    pub width: usize,
    /// Whether a pair of tokens is also scored by their distance, as in DeBERTa.
    pub are_relative: bool,
}

/// A thread for each token and head goes once through the token's own text, so nothing is padded and no scores are stored.
///
/// A row of `projected` or `distant` has queries, keys and values. From `at` on, `plan` has the first and the end row of each token's
/// text. `distances` has the row of `distant` for each distance, with 0 in the middle.
#[cube(launch)]
#[expect(clippy::too_many_arguments, reason = "a kernel's buffers")]
pub fn attend<F: Float>(
    projected: &[Four<F>],
    plan: &[u32],
    distant: &[Four<F>],
    distances: &[u32],
    output: &mut [Four<F>],
    at: usize,
    tokens: usize,
    scale: f32,
    #[comptime] heads: Heads,
    #[define(F)] _type: ElemType,
) {
    let (token, head) = (ABSOLUTE_POS_X as usize, ABSOLUTE_POS_Y as usize * heads.width);
    let (width, row) = (comptime!(heads.count * heads.width), comptime!(3 * heads.count * heads.width));
    if token < tokens {
        let mut query = Array::<Four<f32>>::new(heads.width);
        let mut sums = Array::<Four<f32>>::new(heads.width);
        #[unroll]
        for part in 0..heads.width {
            query[part] = Four::<f32>::cast_from(projected[token * row + head + part]);
            sums[part] = Four::<f32>::new(0.0);
        }
        let mut best = f32::new(-1e30_f32);
        let mut weights = 0.0f32;
        for other in plan[at + 2 * token] as usize..plan[at + 2 * token + 1] as usize {
            let keys = other * row + width + head;
            let mut products = Four::<f32>::new(0.0);
            #[unroll]
            for part in 0..heads.width {
                let key = Four::<f32>::cast_from(projected[keys + part]);
                products += query[part] * key;
                if heads.are_relative {
                    let far = distances[distances.len() / 2 + token - other] as usize * row + head + part;
                    products += query[part] * Four::<f32>::cast_from(distant[far + width])
                        + key * Four::<f32>::cast_from(distant[far]);
                }
            }
            // The softmax is taken as it goes: when a better score comes, all before it fade.
            let score = products.vector_sum() * scale;
            let raised = max(best, score);
            let (fading, weight) = ((best - raised).exp(), (score - raised).exp());
            best = raised;
            weights = weights * fading + weight;
            #[unroll]
            for part in 0..heads.width {
                sums[part] = sums[part] * Four::<f32>::new(fading)
                    + Four::<f32>::new(weight) * Four::<f32>::cast_from(projected[keys + width + part]);
            }
        }
        #[unroll]
        for part in 0..heads.width {
            output[token * width + head + part] = Four::<F>::cast_from(sums[part] / Four::<f32>::new(weights));
        }
    }
}
