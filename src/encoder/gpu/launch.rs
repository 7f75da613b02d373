//! The kernels, on burn's tensors. Those must be contiguous, and as wide as the model.

use burn::{
    backend::{Wgpu, cubecl::dtype_to_storage_type, wgpu::CubeTensor},
    cubecl::prelude::{BufferArg, CubeCount, CubeDim, ElemType},
    prelude::*,
    tensor::DType,
};

use super::kernels::{self, Heads, ROW_THREADS, TILE_SIDE, Tile};

const GROUP_THREADS: usize = 64;
/// A model's widths must be multiples of this.
pub const TILE_WIDTH: usize = 4 * TILE_SIDE;
/// From so many on, [`project`] takes another kernel.
pub const MANY_ROWS: usize = 512;

/// A linear layer.
pub struct Projection {
    /// `[inputs, outputs]`
    pub weights: Tensor<2>,
    pub bias: Tensor<1>,
    /// Whether GELU follows.
    pub activates: bool,
}

/// Where in a batch's plan some lists are, and how many.
#[derive(Clone, Copy)]
pub struct Lists {
    pub at: usize,
    pub count: usize,
}

/// DeBERTa's table of distances as one layer projects it, and its row for each distance.
pub type Relative = (Tensor<2>, Tensor<1, Int>);

pub fn gather(table: &Tensor<2>, plan: &Tensor<1, Int>, lists: Lists, dtype: DType) -> Tensor<2> {
    let output = Tensor::empty([lists.count, table.dims()[1]], (&table.device(), dtype));
    let (raw, width) = (floats(&output), output.dims()[1] / 4);
    let types = [element(table), element(&output)];
    kernels::gather::launch(
        &raw.client,
        groups(width, lists.count),
        threads(GROUP_THREADS),
        buffer(table),
        integers(plan),
        buffer(&output),
        lists.at,
        width,
        types,
    );
    output
}

/// `[rows, inputs]` to `[rows, outputs]`.
pub fn project(input: &Tensor<2>, Projection { weights, bias, activates }: &Projection) -> Tensor<2> {
    let ([rows, inputs], [_, outputs], activates) = (input.dims(), weights.dims(), *activates);
    let output = Tensor::empty([rows, outputs], (&input.device(), input.dtype()));
    // Few rows need many small tiles to keep the GPU busy. Many gain more from reading each weight once for several.
    // Both fit the 16 KiB of shared memory that every adapter has.
    let tile =
        if rows < MANY_ROWS { Tile { rows: 2, depth: 8, activates } } else { Tile { rows: 4, depth: 8, activates } };
    kernels::project::launch(
        &floats(&output).client,
        CubeCount::new_2d((outputs / 4 / TILE_SIDE) as u32, rows.div_ceil(TILE_SIDE * tile.rows) as u32),
        CubeDim::new_2d(TILE_SIDE as u32, TILE_SIDE as u32),
        buffer(input),
        buffer(weights),
        buffer(bias),
        buffer(&output),
        rows,
        inputs / 4,
        outputs / 4,
        tile,
        element(&output),
    );
    output
}

/// `states` must have no clone, as it is changed in place.
pub fn normalise(states: Tensor<2>, update: &Tensor<2>, terms: &Tensor<1>, epsilon: f32) -> Tensor<2> {
    let [count, width] = states.dims();
    kernels::normalise::launch(
        &floats(&states).client,
        groups(1, count),
        threads(ROW_THREADS),
        buffer(&states),
        buffer(update),
        buffer(terms),
        epsilon,
        width / 4,
        element(&states),
    );
    states
}

/// `[tokens, 3 * width]` to `[tokens, width]`. `texts` is where the plan has each token's text.
pub fn attend(
    projected: &Tensor<2>,
    plan: &Tensor<1, Int>,
    texts: usize,
    heads: usize,
    scale: f32,
    relative: Option<&Relative>,
) -> Tensor<2> {
    let [tokens, width] = projected.dims();
    let output = Tensor::empty([tokens, width / 3], (&projected.device(), projected.dtype()));
    // A kernel takes the same buffers whether or not it reads them.
    let (distant, distances) = relative.map_or((projected, plan), |(distant, distances)| (distant, distances));
    kernels::attend::launch(
        &floats(&output).client,
        groups(tokens, heads),
        threads(GROUP_THREADS),
        buffer(projected),
        integers(plan),
        buffer(distant),
        integers(distances),
        buffer(&output),
        texts,
        tokens,
        scale,
        Heads { count: heads, width: width / 3 / heads / 4, are_relative: relative.is_some() },
        element(&output),
    );
    output
}

fn groups(across: usize, down: usize) -> CubeCount {
    CubeCount::new_2d(across.div_ceil(GROUP_THREADS) as u32, down as u32)
}

fn threads(count: usize) -> CubeDim {
    CubeDim::new_1d(count as u32)
}

fn element(tensor: &Tensor<2>) -> ElemType {
    dtype_to_storage_type(tensor.dtype())
}

fn buffer<const D: usize>(tensor: &Tensor<D>) -> BufferArg {
    floats(tensor).into_buffer_arg()
}

fn floats<const D: usize>(tensor: &Tensor<D>) -> CubeTensor {
    tensor.clone().try_into_primitive::<Wgpu>().expect("the model is on a wgpu device")
}

fn integers(tensor: &Tensor<1, Int>) -> BufferArg {
    tensor.clone().try_into_primitive::<Wgpu>().expect("the plan is on a wgpu device").into_buffer_arg()
}
