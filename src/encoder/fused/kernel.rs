//! The integer matrix kernels that this processor can run.

/// A way to multiply quantised matrices. The x86 ones can only be had from [`Kernel::available`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    #[cfg(target_arch = "x86_64")]
    X86(super::x86::Instructions),
    /// `rten-gemm`, which has NEON kernels and a plain one.
    Portable,
}

impl Kernel {
    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let native = super::x86::Instructions::available().map(Self::X86);
        #[cfg(not(target_arch = "x86_64"))]
        let native = std::iter::empty();
        native.chain([Self::Portable])
    }

    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// The largest magnitude of an operand. Without VNNI, products are summed in 16 bits, which
    /// 7-bit operands cannot overflow.
    pub fn limit(self) -> u8 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(instructions) if instructions.has_vnni() => 127,
            _ => 63,
        }
    }
}
